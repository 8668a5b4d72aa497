"""Makes random histories of a team's files, and knows which photograph each file truly shows."""

import io
import random
import shutil
from collections import Counter
from typing import NamedTuple

from PIL import Image

import labelmerge
from tests.pictures import ALTERATIONS, save, scene
from tests.team import POLICY, Team

SOURCES = "data", "more"
FIXED = 100, 101, 102, 103
"""The frames of each source that no step touches, so that a source is never empty."""
_PADDED_BYTES = 20_000


class Name(NamedTuple):
    source: str
    drive: str
    number: int


class Version(NamedTuple):
    """One file's bytes, and the number of the photograph that they show."""

    photograph: int
    content: bytes


class History:
    def __init__(self, folder, seed, equal_sizes=False, has_drives=False):
        self.equal_sizes = equal_sizes
        self.chance, self.team, self.seed = random.Random(seed), Team(folder), seed
        self.has_drives = self.chance.random() < 0.5 or has_drives
        self.more = self.chance.choice([{"holdout": 0.4}, {"holdout": 0.4, "fraction": 0.8}, {}])
        if not self.has_drives:
            (folder / "own.yaml").write_text(POLICY.replace("{group}", "a"))
        self.files, self.excluded, self.steps, self.count = {}, set(), [], 0
        for source in SOURCES:
            for number in (*range(6), *FIXED):
                self.files[Name(source, "abcd"[number % 4] if self.has_drives else "a", number)] = self.new()
        self.exports = [dict(self.files)]
        self.write()

    @property
    def shown(self):
        return {name: version.photograph for name, version in self.files.items()}

    def change(self):
        unwanted = {self.files[name] for name in self.excluded}
        for step in self.chance.choices(self._kinds_of_step(), k=self.chance.randint(1, 3)):
            self.steps.append(step.__name__)
            step()
            if step == self.exclude:
                unwanted = {self.files[name] for name in self.excluded}
        # The team keeps its `exclude` up to date with the files' names.
        self.excluded = {name for name, version in self.files.items() if version in unwanted}
        self.steps.append("|")
        self.exports.append(dict(self.files))
        self.write()

    def _kinds_of_step(self):
        steps = [self.add, self.remove, self.restore, self.bring_back, self.renumber, self.swap, self.rename]
        return [*steps, self.replace, self.copy, self.copy, self.save_again, self.exclude]

    def add(self):
        for _ in range(3):
            self.files[self._free_name()] = self.new()

    def remove(self):
        for name in self._some(4):
            del self.files[name]

    def restore(self):
        self.files = dict(self.chance.choice(self.exports))

    def bring_back(self):
        for version in self.chance.sample(list(self.chance.choice(self.exports).values()), 3):
            self.files[self._free_name()] = self._perhaps_altered(version)

    def renumber(self):
        self.remove()
        files, counts = {name: self.files.pop(name) for name in sorted(self._some(len(self.files)))}, Counter()
        for name, version in files.items():
            self.files[name._replace(number=counts[name.source])] = version
            counts[name.source] += 1

    def swap(self):
        names = self._some(self.chance.choice([2, 6]))
        self.files |= dict(zip(names, [self.files[name] for name in names[1:] + names[:1]], strict=True))

    def rename(self):
        for name in self._some(3):
            self.files[self._free_name()] = self.files.pop(name)

    def replace(self):
        for name in self._some(2):
            self.files[name] = self.new()

    def copy(self):
        for name in self._some(3):
            target = self.chance.choice([self._free_name(), self._free_name(), *self._some(1)])
            self.files[target] = self._perhaps_altered(self.files[name])

    def save_again(self):
        for name in self._some(self.chance.choice([3, 20])):
            self.files[name] = self._altered(self.files[name].photograph)

    def exclude(self):
        self.excluded = set() if self.excluded else set(self._some(5))

    def mixed(self):
        return self._sides(self.team.mix().folder)

    def opened(self):
        return self._sides(self.team.recipe)

    def must_be_mixed(self, sides, mixed):
        """Returns the frames for whose absence there is no excuse: nobody has copied, altered or filtered them.

        A photograph that has one of the `sides` is also excused, unless its drive has that side among the `mixed`.
        """
        drives = {(name.source, name.drive, split) for name, split in mixed.items()}
        forms = Counter(version.photograph for version in {x for files in self.exports for x in files.values()})
        copied = {x.photograph for files in self.exports for x, n in Counter(files.values()).items() if n > 1}
        return {
            name
            for name, photograph in self.shown.items()
            if forms[photograph] == 1 and photograph not in copied and name not in self.excluded
            if name.source == "data" or "fraction" not in self.more
            if not self.has_drives or photograph not in sides or (*name[:2], sides[photograph]) in drives
        }

    def _sides(self, dataset):
        names = {f"{name.source}-{self._key(name)}": name for name in self.files}
        return {names[sample.key]: sample.split for sample in labelmerge.open_dataset(dataset)}

    def _key(self, name):
        return f"{name.drive}_{_stem(name)}" if self.has_drives else _stem(name)

    def _some(self, count):
        names = sorted(name for name in self.files if name.number not in FIXED)
        return self.chance.sample(names, min(count, len(names)))

    def _free_name(self):
        while True:
            drive = self.chance.choice("abcdef") if self.has_drives else "a"
            if (name := Name(self.chance.choice(SOURCES), drive, self.chance.randrange(40))) not in self.files:
                return name

    def new(self):
        self.count += 1
        return self._saved(self.count, scene(self.count), 90)

    def _perhaps_altered(self, version):
        return version if self.chance.random() < 0.4 else self._altered(version.photograph)

    def _altered(self, photograph):
        alter = ALTERATIONS[self.chance.choice(["re-encoded", "halved", "stretched", "mirrored", "letterboxed"])]
        return self._saved(photograph, alter(scene(photograph)), self.chance.randint(75, 89))

    def _saved(self, photograph, image, quality):
        """Encodes a photograph. Padding gives all files one size, as uncompressed ones have."""
        image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
        assert buffer.tell() < _PADDED_BYTES
        return Version(photograph, buffer.getvalue().ljust(_PADDED_BYTES if self.equal_sizes else 0, b"\0"))

    def write(self):
        sources = []
        for source in SOURCES:
            shutil.rmtree(self.team.folder / source, ignore_errors=True)
            excluded = [self._key(name) for name in self.excluded & self.files.keys() if name.source == source]
            own = {"holdout": 0.4} if source == "data" else self.more
            sources.append({"root": source, "name": source, **own} | ({"exclude": excluded} if excluded else {}))
        self.team.write_recipe(sources, seed=self.seed)
        for name, version in self.files.items():
            folder, size = self.team.folder / name.source, Image.open(io.BytesIO(version.content)).size
            save(Image.new("L", size, 1), folder / f"masks/{name.drive}/{_stem(name)}.png")
            (folder / "images" / name.drive).mkdir(parents=True, exist_ok=True)
            (folder / f"images/{name.drive}/{_stem(name)}.jpg").write_bytes(version.content)


class DriveHistory(History):
    """A history in which whole drives are also renamed and joined, and two branches are merged."""

    def __init__(self, folder, seed):
        super().__init__(folder, seed, has_drives=True)

    def _kinds_of_step(self):
        steps = [self.rename_drives, self.join_drives, self.extend_drive, self.rename]
        return [*super()._kinds_of_step(), *steps, *steps, self.export_again]

    def export_again(self, names=None):
        """Adds a drive with copies of these frames, or else of some drive's, and two new ones. Returns the new ones."""
        place = self.chance.choice(sorted(self.files))[:2]
        names, drive = names or [name for name in sorted(self.files) if name[:2] == place], f"v{self.count}"
        for number, name in enumerate(names):
            self.files[Name(name.source, drive, number)] = self._perhaps_altered(self.files[name])
        added = [Name(names[0].source, drive, 50 + number) for number in range(2)]
        self.files |= {name: self.new() for name in added}
        return added

    def remove_drive(self, place):
        self.files = {name: version for name, version in self.files.items() if name[:2] != place}

    def rename_drives(self):
        drives = dict(zip("abcdef", self.chance.sample("abcdef", 6), strict=True))
        self.files = {x._replace(drive=drives.get(x.drive, x.drive)): version for x, version in self.files.items()}

    def join_drives(self):
        guest, host = self.chance.sample("abcdef", 2)
        for name in [name for name in self.files if name.drive == guest]:
            if (new := name._replace(drive=host)) not in self.files:
                self.files[new] = self.files.pop(name)

    def extend_drive(self, drive=None):
        drive = drive or self.chance.choice("abcdef")
        for number in self.chance.sample(range(40), self.chance.randint(1, 8)):
            self.files.setdefault(Name("data", drive, number), self.new())

    def merge_branches(self, run):
        """Calls `run` on each of two branches, which both add to one new drive. Then merges their files and locks."""
        files, excluded, lock = self.files, self.excluded, self.team.lock.read_text()
        merged, lines, drive = dict(files), [], f"n{len(self.steps)}"
        for _ in range(2):
            self.files, self.excluded = dict(files), excluded
            self.team.lock.write_text(lock)
            self.extend_drive(drive)
            self.change()
            run()
            merged = {name: x for name, x in merged.items() if name in self.files or x != files.get(name)}
            merged |= {name: x for name, x in self.files.items() if x != files.get(name)}
            lines.append(set(self.team.lock.read_text().splitlines(keepends=True)))
        ours, theirs = lines
        # git drops the lines that one branch deleted, unless they lie within a conflict.
        dropped = set(lock.splitlines(keepends=True)) - (ours & theirs) if self.chance.random() < 0.5 else set()
        self.team.lock.write_text("".join(sorted((ours | theirs) - dropped)))
        self.files, self.excluded = merged, set()
        self.steps.append("merge |")
        self.exports.append(dict(merged))
        self.write()


def _stem(name):
    return f"{name.drive}{name.number:03}"
