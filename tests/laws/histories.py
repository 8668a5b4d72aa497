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
    def __init__(self, folder, seed, equal_sizes=False):
        self.equal_sizes = equal_sizes
        self.chance, self.team, self.seed = random.Random(seed), Team(folder), seed
        self.has_drives = self.chance.random() < 0.5
        self.more = self.chance.choice([{"holdout": 0.4}, {"holdout": 0.4, "fraction": 0.8}, {}])
        if not self.has_drives:
            (folder / "own.yaml").write_text(POLICY.replace("{group}", "a"))
        self.files, self.excluded, self.steps, self.count = {}, set(), [], 0
        for source in SOURCES:
            for number in (*range(6), *FIXED):
                self.files[Name(source, "abcd"[number % 4] if self.has_drives else "a", number)] = self._new()
        self.exports = [dict(self.files)]
        self._write()

    @property
    def shown(self):
        return {name: version.photograph for name, version in self.files.items()}

    def change(self):
        steps = [self.add, self.remove, self.restore, self.bring_back, self.renumber, self.swap, self.rename]
        steps += [self.replace, self.copy, self.copy, self.save_again, self.exclude]
        for step in self.chance.choices(steps, k=self.chance.randint(1, 3)):
            self.steps.append(step.__name__)
            step()
        self.steps.append("|")
        self.exports.append(dict(self.files))
        self._write()

    def add(self):
        for _ in range(3):
            self.files[self._free_name()] = self._new()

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
            self.files[name] = self._new()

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

    def must_be_mixed(self):
        """Returns the frames for whose absence there is no excuse: nobody has copied, altered or filtered them."""
        forms = Counter(version.photograph for version in {x for files in self.exports for x in files.values()})
        copied = {x.photograph for files in self.exports for x, n in Counter(files.values()).items() if n > 1}
        return {
            name
            for name, photograph in self.shown.items()
            if forms[photograph] == 1 and photograph not in copied and name not in self.excluded
            if name.source == "data" or "fraction" not in self.more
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

    def _new(self):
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

    def _write(self):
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


def _stem(name):
    return f"{name.drive}{name.number:03}"
