"""What each dataset calls the WD2 classes that the scenes contain.

`dashedline` is a WD2 `roadmarking` that MVD v2.0 tells apart.
"""

from typing import NamedTuple


class Labels(NamedTuple):
    wd2: int
    cityscapes: int
    idd: str
    mvd1: int
    mvd2: int
    beta: int
    bdd100k: int
    camvid: int
    campus: str


# fmt: off
LABELS = {name: Labels(*row) for name, *row in [
    ("egovehicle",        1,  1, "ego vehicle",           64, 120,  1, 255, 11, "unlabelled"),
    ("outofroi",          3,  3, "out of roi",            65, 123,  3, 255, 11, "unlabelled"),
    ("road",              7,  7, "road",                  13,  21,  7,   0,  3, "asphalt"),
    ("sidewalk",          8,  8, "sidewalk",              15,  24,  8,   1,  4, "footpath"),
    ("parking",           9,  9, "parking",               10,  17,  9, 255,  3, "asphalt"),
    ("building",         11, 11, "building",              17,  27, 11,   2,  1, "building"),
    ("fence",            13, 13, "fence",                  3,   5, 13,   4,  7, "furniture"),
    ("pole",             17, 17, "pole",                  45,  85, 17,   5,  2, "furniture"),
    ("trafficlight",     19, 19, "traffic light",         48,  92, 19,   6,  6, "furniture"),
    ("trafficsign",      20, 20, "traffic sign",          50, 100, 20,   7,  6, "furniture"),
    ("vegetation",       21, 21, "vegetation",            30,  64, 21,   8,  5, "tree"),
    ("terrain",          22, 22, "non-drivable fallback", 29,  63, 22,   9,  5, "lawn"),
    ("sky",              23, 23, "sky",                   27,  61, 23,  10,  0, "sky"),
    ("person",           24, 24, "person",                19,  30, 24,  11,  9, "person"),
    ("car",              26, 26, "car",                   55, 108, 26,  13,  8, "vehicle"),
    ("truck",            27, 27, "truck",                 61, 114, 27,  14,  8, "vehicle"),
    ("bus",              28, 28, "bus",                   54, 107, 28,  15,  8, "vehicle"),
    ("motorcycle",       32, 32, "motorcycle",            57, 110, 32,  17, 10, "vehicle"),
    ("bicycle",          33, 33, "bicycle",               52, 105, 33,  18, 10, "vehicle"),
    ("pickup",           34, 27, "truck",                 61, 114, 34,  14,  8, "vehicle"),
    ("van",              35, 26, "car",                   55, 108, 35,  13,  8, "vehicle"),
    ("billboard",        36,  4, "billboard",             35,  78, 36, 255,  6, "furniture"),
    ("streetlight",      37,  4, "obs-str-bar-fallback",  44,  84, 37, 255,  2, "furniture"),
    ("roadmarking",      38,  7, "road",                  24,  36, 38,   0,  3, "asphalt"),
    ("dashedline",       38,  7, "road",                  24,  35, 38,   0,  3, "asphalt"),
    ("manhole",          41,  7, "road",                  41,  74,  7,   0,  3, "asphalt"),
    ("motorcyclist",     47, 25, "rider",                 21,  33, 25,  12, 10, "person"),
    ("bicyclist",        48, 25, "rider",                 20,  32, 25,  12, 10, "person"),
    ("curb",             52,  8, "curb",                   2,   4,  8,   1,  4, "footpath"),
    ("autorickshaw",     58, 32, "autorickshaw",          59, 112, 32,  17,  8, "vehicle"),
    ("tramtrack",        61,  7, "road",                  12,  20,  7,   0,  3, "asphalt"),
    ("bikelane",         64,  7, "road",                   7,  13,  7,   0,  3, "asphalt"),
    ("bikelanesidewalk", 65,  8, "sidewalk",               7,  13,  8,   1,  4, "footpath"),
    ("crosswalkzebra",   76,  7, "road",                  23,  45, 38,   0,  3, "asphalt"),
    ("manholesidewalk",  77,  8, "sidewalk",              41,  74,  8,   1,  4, "footpath"),
    ("curbterrain",      78, 22, "curb",                   2,   4, 22,   9,  5, "lawn"),
]}
CITYSCAPES_NAMES = {
    1: "ego vehicle", 3: "out of roi", 4: "static", 7: "road", 8: "sidewalk", 9: "parking",
    11: "building", 13: "fence", 17: "pole", 19: "traffic light", 20: "traffic sign",
    21: "vegetation", 22: "terrain", 23: "sky", 24: "person", 25: "rider", 26: "car", 27: "truck",
    28: "bus", 32: "motorcycle", 33: "bicycle",
}
CAMPUS_COLOURS = {
    "unlabelled": (0, 0, 0), "asphalt": (90, 90, 90), "footpath": (230, 190, 140),
    "lawn": (140, 220, 90), "tree": (20, 120, 50), "building": (180, 80, 60),
    "sky": (130, 200, 250), "furniture": (250, 220, 40), "person": (240, 40, 140),
    "vehicle": (40, 70, 220),
}
# fmt: on
