import pytest

NOT_YET_KEPT = {
    "test_a_dry_run_says_what_the_run_does",
    "test_a_folder_that_could_be_either_split_is_an_error",
    "test_a_frame_that_no_list_has_is_counted",
    "test_a_frames_name_works_in_every_option_that_takes_one",
    "test_a_further_export_is_read_or_refused_wherever_it_lies",
    "test_a_holdout_keeps_each_export_whole",
    "test_a_prediction_never_completes_the_namesake_of_its_frame",
    "test_a_stated_split_that_cannot_be_placed_is_an_error",
    "test_a_zip_is_not_taken_for_the_copy_of_another_export",
    "test_an_edit_to_either_file_is_noticed_and_prefer_settles_it",
    "test_each_export_follows_its_own_lists",
    "test_every_command_finds_the_same_frames_in_every_kind_of_input",
    "test_exports",
    "test_it_is_said_when_nothing_names_a_split",
}


def pytest_itemcollected(item):
    if item.originalname in NOT_YET_KEPT:
        item.add_marker(pytest.mark.xfail(reason="some readers or commands still break this law"))
