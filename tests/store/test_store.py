import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from overflight.errors import InputError, OutageError
from overflight.files import File
from overflight.sidecars import Sidecars
from overflight_workers.settings import Settings
from overflight_workers.site import Site
from overflight_workers.store import Store


def staged(store, job_id, *paths):
    files = store.files(job_id, "key")
    files.start_afresh()
    files.stage({"inputs": [File.at(path).model_dump(mode="json") for path in paths]}, print)
    return files


def read_on(store, job_id, file):
    with store.files(job_id, "key").reading():
        return file.unchanged().read_text()


def swap(path, text):
    """As `cp -p` would, from a file of the same size and age."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # the clock of a file system is coarse
        path.write_text(text)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_sidecars_are_found_in_any_letter_case():
    own = ["A.TFW", "a.prj", "a.tif.aux.xml", "a.tif.msk", "a.tif.msk.ovr", "a.tif.ovr", "a.wld"]
    others = ["a.tif", "a.gpkg", "a.mask.tif", "a.b.tfw", "ab.prj", "a.png.aux.xml", "a.DBF"]
    assert Sidecars(own + others).of("a.tif") == own
    assert Sidecars(others).of("a.shp") == ["a.DBF"]


def test_a_swapped_file_is_never_taken_for_the_old_one(scattered):
    (path := scattered.desk / "model").write_text("old")
    file, first = File.at(path), staged(scattered.store, 1, path)
    assert first.changed_input() is None
    swap(path, "new")
    assert (File.at(path), first.changed_input()) == (file, path)
    staged(scattered.store, 2, path)
    assert [read_on(scattered.machine(), job_id, file) for job_id in (1, 2)] == ["old", "new"]


@pytest.mark.parametrize("changed", ["a.tif.msk", "a.tfw", "member.tif"])
def test_a_change_to_a_sidecar_or_a_member_counts(tmp_path, changed):
    vrt = '<VRTDataset><SourceFilename relativeToVRT="1">member.tif</SourceFilename></VRTDataset>'
    for name, text in {"a.tif": "", "a.tif.msk": "", "member.tif": "", "b.vrt": vrt}.items():
        (tmp_path / name).write_text(text)
    files = staged(Store(Site("", str(tmp_path / "store"), None)), 1, tmp_path / "a.tif", tmp_path / "b.vrt")
    files.inputs.refuse_if_rewritten()
    is_new = not (tmp_path / changed).exists()
    (tmp_path / changed).write_text("other")
    assert files.changed_input() == tmp_path / changed
    if not is_new:
        with pytest.raises(InputError, match=f"{changed} changed while the job ran"):
            files.inputs.refuse_if_rewritten()


def test_a_file_that_changes_before_it_is_copied_is_refused(on_folder):
    (path := on_folder.desk / "ortho.tif").write_text("old")
    file, files = File.at(path), on_folder.store.files(1, "key")
    files.start_afresh()
    path.write_text("another")
    files.stage({"image": file.model_dump(mode="json")}, print)
    with pytest.raises(InputError, match="changed while the job ran"):
        read_on(on_folder.machine(), 1, file)


def test_jobs_share_a_copy_which_stays_while_one_needs_it(scattered):
    (path := scattered.desk / "ortho.tif").write_text("pixels")
    store, jobs = scattered.store, [staged(scattered.store, job_id, path) for job_id in (1, 2)]
    assert jobs[0].inputs.copies == jobs[1].inputs.copies
    assert store.job_folders() == [(1, "key"), (2, "key")]
    jobs[0].delete()
    assert store.unused_copies(kept_s=-60) == []
    jobs[1].delete()
    assert (store.unused_copies(), store.job_folders()) == ([], [])
    unused = store.unused_copies(kept_s=-60)
    assert len(unused) == 2
    for each in unused:
        store.remove(each)
    assert store.unused_copies(kept_s=-60) == []
    staged(store, 3, path)
    assert read_on(scattered.machine(), 3, File.at(path)) == "pixels"


def test_files_in_a_shared_folder_are_not_copied(on_folder):
    (path := on_folder.desk / "ortho.tif").write_text("pixels")
    store = Store(replace(on_folder.site, shared_folders=[str(on_folder.desk)]))
    assert staged(store, 1, path).inputs.copies == {}
    assert read_on(store, 1, File.at(path)) == "pixels"


def test_a_checkpoint_passes_to_the_machine_that_takes_over(on_bucket):
    staged(on_bucket.store, 1)

    def stopped():
        with on_bucket.machine().files(1, "key").checkpoints("fit", 0, 1) as (folder, _):
            (folder / "network").write_text("step 200")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stopped()
    with on_bucket.machine().files(1, "key").checkpoints("fit", 0, 2) as (folder, _):
        assert (folder / "network").read_text() == "step 200"


def test_a_worker_frees_its_disk_of_jobs_that_are_over(on_bucket):
    jobs, worker = [staged(on_bucket.store, job_id) for job_id in (1, 2)], on_bucket.machine()
    for job_id in (1, 2):
        with worker.files(job_id, "key").attempt("stage", 0, 1) as out:
            (out / "result").touch()
    jobs[0].delete()
    worker.trim_scratch([])
    assert [worker.files(job_id, "key").root.exists() for job_id in (1, 2)] == [False, True]


def test_projects_come_back_from_the_bucket_but_for_what_was_removed(on_bucket):
    store, folder = on_bucket.store, on_bucket.projects / "one"
    for name, text in {"a/empty": "", "a/model": "old", "ab/model": "kept", "b/image": "gone"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    store.keep(folder)
    (folder / "a/model").write_text("new")
    store.keep(folder / "a")
    store.remove(folder / "b")
    shutil.rmtree(on_bucket.projects)
    store.bring_back()
    found = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    assert found == {"a/empty": "", "a/model": "new", "ab/model": "kept"}


def test_what_is_removed_while_the_bucket_is_away_leaves_a_trace_for_cleaning(on_bucket, monkeypatch):
    (folder := on_bucket.projects / "one/images/a").mkdir(parents=True)
    (folder / "a.tif").write_text("pixels")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    on_bucket.store.remove(folder)
    assert list(folder.iterdir()) == []


def test_a_copy_that_was_lost_is_made_again(on_folder):
    (path := on_folder.desk / "ortho.tif").write_text("pixels")
    key = staged(on_folder.store, 1, path).inputs.copies[str(path)]
    Path(on_folder.site.store_folder, key, path.name).unlink()
    staged(on_folder.store, 2, path)
    assert read_on(on_folder.machine(), 2, File.at(path)) == "pixels"


def test_a_worker_with_another_store_says_so(on_folder, tmp_path):
    staged(on_folder.store, 1)
    with pytest.raises(OutageError, match="OVERFLIGHT_STORE_URL"):
        _ = Store(Site("", str(tmp_path / "other"), None)).files(1, "key").inputs


def test_the_check_of_a_store_names_what_is_wrong(bucket, monkeypatch):
    monkeypatch.setenv("OVERFLIGHT_STORE_URL", f"{bucket.url}/store")
    site = Settings().site()
    Store(site).check()
    assert Path(site.store_folder) == Settings().workspace
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(OutageError, match=f"refused access to {bucket.url}/store"):
        Store(site).check()
