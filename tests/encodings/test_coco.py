import pytest

from labelmerge.encodings.coco import decode_segments
from labelmerge.encodings.coco_index import index_panoptic
from labelmerge.errors import DataError
from labelmerge.files.file import File


def test_an_index_collects_its_faults_and_raises_the_first(tmp_path):
    frames = [(1, '[{"id": 1, "category_id": 2, "iscrowd": false}]'), (1, "[]"), ('"007"', '[{"id": "x"}]')]
    rows = ",".join(f'{{"image_id": {id_}, "file_name": "a.png", "segments_info": {text}}}' for id_, text in frames)
    (tmp_path / "a.json").write_text(f'\ufeff{{"annotations": [{rows}]}}', encoding="utf-8")
    index = index_panoptic(File(str(tmp_path / "a.json")))
    first, _, third = index.frames
    assert [frame.image_id for frame in index.frames] == [1, 1, "007"]
    assert [fault.kind for fault in index.faults] == ["duplicate", "duplicate"]
    with pytest.raises(DataError, match=r"the image id '1' is repeated.*1 more fault"):
        index.checked()
    assert [(row.id, row.category_id, row.area) for row in decode_segments(first.segments)] == [(1, 2, None)]
    with pytest.raises(DataError, match="segments_info"):
        decode_segments(third.segments)
