# yaml-language-server: $schema=policy.schema.json
#
# The 26 classes on which IDD's benchmark is scored. They are declared over IDD's own labels, so IDD converts to them
# directly and its fallbacks keep their pixels.
format: 1
name: idd-level3
title: IDD's level 3
over: idd

labels:
  - {id:  0, name: road}
  - {id:  1, name: drivable fallback, holds: [parking]}
  - {id:  2, name: sidewalk}
  - {id:  3, name: non-drivable fallback, holds: [rail track]}
  - {id:  4, name: person, holds: [animal]}
  - {id:  5, name: rider}
  - {id:  6, name: motorcycle}
  - {id:  7, name: bicycle}
  - {id:  8, name: autorickshaw}
  - {id:  9, name: car}
  - {id: 10, name: truck}
  - {id: 11, name: bus}
  - {id: 12, name: vehicle fallback, holds: [caravan, trailer, train]}
  - {id: 13, name: curb}
  - {id: 14, name: wall}
  - {id: 15, name: fence}
  - {id: 16, name: guard rail}
  - {id: 17, name: billboard}
  - {id: 18, name: traffic sign}
  - {id: 19, name: traffic light}
  - {id: 20, name: pole, holds: [polegroup]}
  - {id: 21, name: obs-str-bar-fallback}
  - {id: 22, name: building}
  - {id: 23, name: bridge, holds: [tunnel]}
  - {id: 24, name: vegetation}
  - {id: 25, name: sky, holds: [fallback background]}
  - {id: 255, name: unlabeled, holds: [ego vehicle, rectification border, out of roi]}
