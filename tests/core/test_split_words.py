import pytest

from labelmerge.core.split_words import split_words


@pytest.mark.parametrize(
    ("name", "split"),
    [
        *((name, "train") for name in ("train", "Training", "train2017", "train_data", "obj_train_data", "TrainSet")),
        *((name, "val") for name in ("VAL", "valid", "validation_images", "minival", "instances_val2017", "valset")),
        *((name, "test") for name in ("test", "testing", "test-set", "imagesTest")),
        *((name, None) for name in ("trainval", "train_val", "test_drive", "night_val", "monday", "")),
    ],
)
def test_a_name_states_a_split_only_if_it_says_nothing_else(name, split):
    assert split_words(name).certain == split


@pytest.mark.parametrize("name", ["interval", "Valencia", "latest", "contest", "strain", "labelTrainIds", "train_ids"])
def test_a_splits_letters_inside_another_word_mean_nothing(name):
    assert not split_words(name).splits
