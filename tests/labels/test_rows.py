import gc
import weakref

import shapely

from material import write_shapes
from overflight.labels.vectors import read_rows


def test_rows_are_freed_as_soon_as_their_reader_drops_them(tmp_path):
    path = write_shapes(tmp_path / "a.gpkg", [shapely.box(0, 0, 1, 1)])
    gc.disable()
    try:
        wkb = read_rows(path)[2]
        kept = weakref.ref(wkb if wkb.base is None else wkb.base)
        del wkb
        assert kept() is None
    finally:
        gc.enable()
