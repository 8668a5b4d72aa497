# Every labelled frame of WildDash 2, Mapillary Vistas, Cityscapes and IDD, with the official vans and pickups.
#
# Set the four variables below to the downloads, and WD2_RELABELS to wd2_add_pickupvan.zip or its folder.
dst: wd2eval
seed: 1
# Cityscapes and IDD call road markings `road`, so train on `sets`. For a trainer that takes only plain labels,
# write `fold: {roadmarking: road}` instead.
formats: [semantic, panoptic, sets]
sources:
  - src: wilddash
    root: $WILDDASH_DATASET
  - src: mvd
    root: $MVD_DATASET
    relabels: $WD2_RELABELS
    ignore: [on-rails]  # Mapillary gives trams no instances
  - src: cityscapes
    root: $CITYSCAPES_DATASET
    relabels: $WD2_RELABELS
  - src: idd
    root: $IDD_DATASET
    relabels: $WD2_RELABELS
