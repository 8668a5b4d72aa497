# yaml-language-server: $schema=policy.schema.json
#
# The classes that the WildDash 2 benchmark scores: Cityscapes' 19, under their usual train ids, and seven more.
# The paper counts 26 and names 25; the official table also has guardrail. Only people and vehicles have instances.
# Ids, colours and supercategories are WD2's. The second half of a split stays with the first unless it is listed.
format: 1
name: wd2eval
title: The 26 classes of the WildDash 2 benchmark

labels:
  - {train_id:  0, id:  7, name: road,
     holds: [manhole, pothole, tramtrack, bikelane, pedestrianarea, catchbasin, crosswalkplain, crosswalkzebra,
             servicelane]}
  - {train_id:  1, id:  8, name: sidewalk, holds: [curb, bikelanesidewalk, manholesidewalk, curbcut]}
  - {train_id:  2, id: 11, name: building}
  - {train_id:  3, id: 12, name: wall, holds: [otherbarrier]}
  - {train_id:  4, id: 13, name: fence}
  - {train_id:  5, id: 17, name: pole,         thing: false, holds: [polegroup, trafficsignframe, utilitypole]}
  - {train_id:  6, id: 19, name: trafficlight, thing: false}
  - {train_id:  7, id: 20, name: trafficsign,  thing: false}
  - {train_id:  8, id: 21, name: vegetation}
  - {train_id:  9, id: 22, name: terrain, holds: [curbterrain]}
  - {train_id: 10, id: 23, name: sky}
  - {train_id: 11, id: 24, name: person,       thing: true}
  - {train_id: 12, id: 25, name: rider,        thing: true, holds: [motorcyclist, bicyclist, otherrider]}
  - {train_id: 13, id: 26, name: car,          thing: true}
  - {train_id: 14, id: 27, name: truck,        thing: true}
  - {train_id: 15, id: 28, name: bus,          thing: true}
  - {train_id: 16, id: 31, name: onrails,      thing: true}
  - {train_id: 17, id: 32, name: motorcycle,   thing: true, holds: [autorickshaw]}
  - {train_id: 18, id: 33, name: bicycle,      thing: true}

  - {train_id: 19, id:  1, name: egovehicle,   thing: true, holds: [dashcammount]}
  - {train_id: 20, id: 14, name: guardrail}
  - {train_id: 21, id: 34, name: pickup,       thing: true}
  - {train_id: 22, id: 35, name: van,          thing: true}
  - {train_id: 23, id: 36, name: billboard,    thing: false}
  - {train_id: 24, id: 37, name: streetlight,  thing: false}
  - {train_id: 25, id: 38, name: roadmarking}

  - {train_id: 255, id:  0, name: unlabeled,
     holds: [overlay, outofroi, static, dynamic, ground, parking, railtrack, bridge, tunnel, caravan, trailer,
             junctionbox, mailbox, phonebooth, bikerack, bird, groundanimal, trafficsignback, trashcan, othervehicle,
             bench, mountain, wheeledslow, boat, banner, water, sand, firehydrant, cctvcamera, snow]}
