# The four small drawn datasets of examples/data, mixed. Paths are relative to this file.
dst: wd2eval
seed: 1
formats: [semantic, panoptic, sets]  # Cityscapes and IDD call road markings `road`; label sets say so
sources:
  - src: wilddash
    root: ../data/wilddash
    repeat: 2
  - src: mvd
    root: ../data/mvd
    relabels: ../../remaps/examples/mvdv1p2_remap.json
    relabels_complete: true
    count: 3
    ignore: [on-rails]  # Mapillary gives trams no instances
  - src: cityscapes
    root: ../data/cityscapes
    relabels: ../../remaps/examples/cityscapes_remap.json
    relabels_complete: true
  - src: idd
    root: ../data/idd
    relabels: ../../remaps/examples/idd_remap.json
    relabels_complete: true
