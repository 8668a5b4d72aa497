"""The review loop in a real browser: decide, save, convert."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

playwright = pytest.importorskip("playwright.sync_api")

VAN, PICKUP = 22, 21  # WD2eval's train ids


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        pytest.skip("no chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def review(browser, cli, example_data, tmp_path):
    """Writes the page and opens it. The pages of one test share a browser profile."""
    context, problems = browser.new_context(viewport={"width": 900, "height": 600}), []

    def open_page(*more, src="cityscapes", root=None):
        out = tmp_path / "a #1 ü.html"
        cli("relabel", "review", "--src", src, "--root", root or example_data / src, "--out", out, *more)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(out.as_uri())
        return page

    yield open_page
    context.close()
    assert problems == []


def press(page, *keys):
    for key in keys:
        page.wait_for_function("() => [...document.images].every(image => image.complete)")
        page.keyboard.press(key)


def names(page):
    """(frame, id) of the tiles on the screen."""
    titles = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.title)")
    return [(frame, int(number)) for frame, number in (title.split(" #") for title in titles)]


def states(page):
    return page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.state)")


def save(page, path):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    download.value.save_as(path)
    return json.loads(path.read_text())


def load(page, content):
    page.evaluate("say('')")
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    page.set_input_files("#file", {"name": "x.json", "mimeType": "application/json", "buffer": data})
    page.wait_for_selector("#message")
    return page.inner_text("#message")


def entries(file):
    return {(frame["image_id"], e["id"]): e for frame in file["annotations"] for e in frame["segments_info"]}


def seen(file):
    return {(frame["image_id"], number) for frame in file["annotations"] for number in frame.get("seen", ())}


def masks(cli, src, root, out, *more):
    cli("convert", "--src", src, "--root", root, "--dst", "wd2eval", "--out", out, "--images", "none", *more)
    return {path.stem.lower(): np.array(Image.open(path)) for path in out.glob("semantic/*/*.png")}


def cityscapes_pixels(root, frame, index):
    """Worked out from the dataset's files: the n-th polygon of a label is its instance n."""
    (path,) = root.glob(f"gtFine/*/*/{frame}_gtFine_polygons.json")
    labels = [item["label"] for item in json.loads(path.read_text())["objects"]]
    value = {"car": 26000, "truck": 27000}[labels[index]] + labels[:index].count(labels[index])
    return np.array(Image.open(str(path).replace("polygons.json", "instanceIds.png"))) == value


@pytest.mark.parametrize("data", ["example_data", "real_data"])
def test_exactly_the_chosen_instances_change(review, cli, tmp_path, request, data):
    root = request.getfixturevalue(data) / "cityscapes"
    page = review(root=root)
    tiles = names(page)
    press(page, "1", "Space", "u", "2", "z", "ArrowRight", "1", "ArrowLeft", "Backspace")
    page.locator(".tile").nth(5).get_by_role("button", name="pickup").click()
    assert states(page)[:6] == ["van", "unchanged", "unsure", "", "", "pickup"]
    assert "1 van, 1 pickup, 1 unchanged, 1 unsure" in page.inner_text("#counts")
    press(page, "Enter")
    assert not set(names(page)) & set(tiles)
    file = save(page, tmp_path / "saved.json")
    assert seen(file) == set(tiles) - {tiles[0], tiles[2], tiles[5]}

    expected = masks(cli, "cityscapes", root, tmp_path / "before")
    for (frame, index), value in (tiles[0], VAN), (tiles[5], PICKUP):
        pixels = cityscapes_pixels(root, frame, index)
        assert pixels.any()
        expected[frame][pixels] = value
    after = masks(cli, "cityscapes", root, tmp_path / "after", "--relabel", tmp_path / "saved.json")
    assert after.keys() == expected.keys()
    assert all(np.array_equal(after[key], expected[key]) for key in after)


@pytest.mark.parametrize("case", ["idd", "mvd", "mvd without ids", "wilddash"])
def test_the_loop_in_other_layouts(review, cli, example_data, tmp_path, case):
    src = case.split()[0]
    root = example_data / src
    if case != src:
        root = shutil.copytree(root, tmp_path / src, ignore=shutil.ignore_patterns("panoptic"))
    page = review("--among", "car", src=src, root=root)
    press(page, "1", "Space")
    file = save(page, tmp_path / "saved.json")
    ((key, entry),) = [(frame["image_id"], e) for frame in file["annotations"] for e in frame["segments_info"]]
    assert ("id" in entry) == (case == src)
    before = masks(cli, src, root, tmp_path / "before")
    after = masks(cli, src, root, tmp_path / "after", "--relabel", tmp_path / "saved.json")
    assert [name for name in before if (before[name] != after[name]).any()] == [key]
    assert after[key][before[key] != after[key]].tolist() == [VAN] * entry["area"]

    again = review("--among", "car", "--relabel", tmp_path / "saved.json", src=src, root=root)
    assert states(again)[:3] == ["van", "unchanged", ""]


def test_a_loaded_file_keeps_what_is_not_on_the_page(review, example_data, tmp_path):
    official = json.loads((example_data.parents[1] / "remaps/examples/cityscapes_remap.json").read_text())
    official["licence"] = "CC BY-NC-SA"
    official["annotations"].append({"image_id": "elsewhere_000000_000001", "segments_info": [], "seen": [4]})
    page = review("--split", "val", "--among", "car")
    assert "Loaded" in load(page, b"\xef\xbb\xbf" + json.dumps(official).encode())
    on_page = dict(zip(names(page), states(page), strict=True))
    assert {name: state for name, state in on_page.items() if state} == {
        name: entry["new"] for name, entry in entries(official).items() if name in on_page
    }
    assert 0 < len(on_page.keys() & entries(official).keys()) < len(entries(official))
    undecided = next(name for name, state in on_page.items() if not state)
    press(page, "2")
    file = save(page, tmp_path / "saved.json")
    assert entries(file).pop(undecided)["new"] == "pickup"
    assert {name: entry for name, entry in entries(file).items() if name != undecided} == entries(official)
    assert (seen(file), file["licence"]) == ({("elsewhere_000000_000001", 4)}, "CC BY-NC-SA")
    press(page, "z", "z")
    assert not any(states(page))


def test_files_that_do_not_fit_change_nothing(review):
    page = review()
    frame, number = names(page)[1]
    press(page, "1")

    def delta(**fields):
        return {"annotations": [{"image_id": frame, "segments_info": [], **fields}]}

    for content, cause in [
        (b"{", "not loaded"),
        ({"labelled_by": "model", "ranking": []}, "suggestions"),
        (delta() | {"review": {"dataset": "idd"}}, "about idd"),
        (delta(segments_info=[{"id": number, "old": "bus", "new": "van"}]), "another class or box"),
        (delta(segments_info=[{"id": 999, "old": "car", "new": "<img src=x>"}]), "<img src=x>"),
        (delta(seen=[number]) | {"categories": [{"name": "van"}]}, "reviewed for van, and this page"),
    ]:
        assert cause in load(page, content)
        assert [state for state in states(page) if state] == ["van"]


def test_complete_never_spreads_to_frames_that_nobody_finished(review, tmp_path):
    page = review()
    frame = names(page)[0][0]
    declared = {"categories": [{"name": "van"}, {"name": "pickup"}], "complete": ["car", "truck"]}
    load(page, declared | {"annotations": [{"image_id": frame, "segments_info": []}]})
    assert save(page, tmp_path / "saved.json")["complete"] == ["car", "truck"]
    press(page, "Space")  # the first undecided instance, which is in another frame
    file = save(page, tmp_path / "saved.json")
    assert "complete" not in file
    assert len({name for name, _ in seen(file)}) == 2


def test_work_survives_a_reload_a_second_tab_and_a_new_page(review, tmp_path):
    page, dialogs = review(), []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    press(page, "1", "2")
    page.reload()
    assert (states(page)[:3], dialogs) == (["van", "pickup", ""], ["beforeunload"])
    save(page, tmp_path / "saved.json")

    other = review()
    press(other, "u")
    page.wait_for_selector("[data-state=unsure]")
    page.close()
    press(other, "1")
    other.close()
    resumed = review("--relabel", tmp_path / "saved.json")
    assert states(resumed)[:5] == ["van", "pickup", "unsure", "van", ""]


def test_filters_order_and_suggestions(review, tmp_path):
    page = review("--min-size", "0")
    last = page.evaluate("page.candidates.at(-1)")
    suggestion = {"image_id": last["frame"], **last["entry"], "suggested": "van", "score": 0.9}
    header = {"labelled_by": "model", "model": "m", "dataset": "cityscapes", "classes": ["van"], "examples": {}}
    (tmp_path / "ranking.json").write_text(json.dumps(header | {"ranking": [suggestion]}))
    page = review("--min-size", "0", "--suggestions", tmp_path / "ranking.json")
    assert names(page)[0] == (last["frame"], last["entry"]["id"])
    assert "van? 0.90" in page.inner_text(".tile")
    assert not any(states(page))

    def captions():
        return [text.split() for text in page.locator("figcaption span:first-child").all_inner_texts()]

    page.uncheck("[value=car]")
    assert {label for label, _ in captions()} == {"truck"}
    page.check("[value=car]")
    page.locator("[name=least]").press_sequentially("7")
    page.fill("[name=least]", "70")
    assert min(max(map(int, size.split("\N{MULTIPLICATION SIGN}"))) for _, size in captions()) >= 70
    assert not any(states(page))


def test_enter_vouches_only_for_pictures_that_showed(review, tmp_path):
    page = review()
    tiles = names(page)
    (tmp_path / "a #1 ü_crops" / page.get_attribute(".tile img", "src").split("/")[-1]).unlink()
    page.reload()
    press(page, "Enter")
    assert "missing" in page.inner_text("#message")
    assert seen(save(page, tmp_path / "saved.json")) == set(tiles[1:])


def test_names_stay_text(review, example_data, tmp_path):
    root = shutil.copytree(example_data / "idd", tmp_path / "idd")
    for drive in list(root.glob("*/*/*")):
        drive.rename(drive.with_name(f"<script>{drive.name}<!--"))
    page = review(src="idd", root=root)
    assert all(frame.startswith("<script>") for frame, _ in names(page))
    press(page, "1")
    assert list(entries(save(page, tmp_path / "saved.json"))) == names(page)[:1]
