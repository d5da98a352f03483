from services import bucket, no_bucket, s3_server  # noqa: F401
