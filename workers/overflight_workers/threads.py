"""The environment of a process that computes. It takes effect only if set before the libraries are imported."""

# The cores are shared out by process, and a result must not depend on how many threads summed it.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "GDAL_CACHEMAX": "64",  # megabytes; the default is a twentieth of the machine's memory, in every process
}
