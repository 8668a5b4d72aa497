# The frames on which the WildDash 2 paper fine-tunes its model mix150: the 3,618 training frames of WD2's
# `random_split` and as many random Mapillary frames, with WD2's other 638 for validation.
# The paper does not list its Mapillary frames, so the seed draws them. It trained on Mapillary's labels with van and
# pickup; this recipe writes the classes that the benchmark scores.
#
# Set WILDDASH_DATASET and MVD_DATASET to the downloads, and WD2_RELABELS to wd2_add_pickupvan.zip or its folder.
dst: wd2eval
seed: 150
sources:
  - src: wilddash
    root: $WILDDASH_DATASET
  - src: mvd
    root: $MVD_DATASET
    splits: [train]
    count: 3618
    relabels: $WD2_RELABELS
    ignore: [on-rails]  # Mapillary gives trams no instances
