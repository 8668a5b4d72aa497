# yaml-language-server: $schema=policy.schema.json
#
# WildDash 2's taxonomy, extended by what other driving datasets tell apart. Each new class is cut `out_of` the class
# that it becomes in WD2, so WD2 is exactly a coarsening of this one, and its 81 labels keep their ids.
#
# A class may be a `kind_of` a broader one. A policy `over: street` that does not name a class gives it the label of
# the class that it was cut from or, failing that, of the nearest broader class or group that it has.
format: 1
name: street
title: WildDash 2, with the finer classes of other driving datasets
extends: wd2
layout: null

extensions:
  # Mapillary Vistas v2.0
  - {add: laneline,         out_of: roadmarking}
  - {add: solidline,        out_of: laneline}
  - {add: dashedline,       out_of: laneline}
  - {add: zigzagline,       out_of: roadmarking}
  - {add: arrow,            out_of: roadmarking}
  - {add: stopline,         out_of: roadmarking}
  - {add: givewaymarking,   out_of: roadmarking}
  - {add: hatchedmarking,   out_of: roadmarking}
  - {add: roadsymbol,       out_of: roadmarking}
  - {add: roadtext,         out_of: roadmarking}
  - {add: othermarking,     out_of: roadmarking}
  - {add: roadshoulder,     out_of: road}
  - {add: parkingaisle,     out_of: parking}
  - {add: trafficisland,    out_of: sidewalk}
  - {add: driveway,         out_of: unlabeled, also_found_in: [road, sidewalk, parking, curbcut]}
  - {add: concreteblock,    out_of: otherbarrier}
  - {add: roadmedian,       out_of: otherbarrier}
  - {add: roadsidebarrier,  out_of: otherbarrier}
  - {add: laneseparator,    out_of: otherbarrier}
  - {add: temporarybarrier, out_of: otherbarrier}
  - {add: garage,           out_of: building}
  - {add: trafficcone,      out_of: unlabeled, also_found_in: [dynamic, otherbarrier]}
  - {add: parkingmeter,     out_of: unlabeled, also_found_in: [static]}
  - {add: watervalve,       out_of: unlabeled, also_found_in: [manhole, manholesidewalk, static]}
  - {add: pedestrianlight,  out_of: trafficlight}
  - {add: cyclistlight,     out_of: trafficlight}
  - {add: directionsign,    out_of: trafficsign}
  - {add: parkingsign,      out_of: trafficsign}
  - {add: temporarysign,    out_of: trafficsign}
  # IDD
  - {add: unpaved,          out_of: unlabeled}
  # A2D2
  - {add: speedbump,        out_of: road}
  - {add: cobblestone,      out_of: road}
  - {add: guidepost,        out_of: pole}
  - {add: tractor,          out_of: othervehicle}
  # CamVid
  - {add: child,            out_of: person}
  - {add: tree,             out_of: vegetation}
  - {add: archway,          out_of: building}
  # RailSem19
  - {add: rail,             out_of: railtrack}
  - {add: trackbed,         out_of: railtrack}
  - {add: embeddedrail,     out_of: tramtrack}
  # KITTI-360
  - {add: gate,             out_of: fence}
  - {add: busstop,          out_of: unlabeled, also_found_in: [building, static]}
  - {add: vendingmachine,   out_of: static}
  # COCO, ADE20K, CARLA and VIPER
  - {add: stopsign,         out_of: trafficsign}
  - {add: rock,             out_of: static}
  - {add: airplane,         out_of: unlabeled, also_found_in: [dynamic]}

# The last five and `vehicle` are Cityscapes' categories. A class goes to the first of its groups that a target has.
groups:
  - {name: crosswalk,    mostly: [crosswalkzebra, crosswalkplain], of: [crosswalkzebra, crosswalkplain]}
  - {name: sign,         mostly: [trafficsign], of: [trafficsign, trafficsignback, trafficsignany]}
  - {name: barrier,      mostly: [otherbarrier, guardrail], of: [otherbarrier, guardrail, fence, wall]}
  - {name: animal,       mostly: [groundanimal], of: [groundanimal, bird]}
  - {name: vehicle,      mostly: [car, truck],
     of: [car, truck, bus, onrails, motorcycle, bicycle, caravan, trailer, othervehicle, wheeledslow, boat, airplane]}
  - {name: pedestrian,   mostly: [person], of: [person], without: [rider]}
  - {name: human,        mostly: [person], of: [person]}
  - {name: flat,         mostly: [road, sidewalk], of: [road, sidewalk, parking, railtrack]}
  - {name: construction, mostly: [building], of: [building, wall, fence, guardrail, bridge, tunnel, busstop]}
  - {name: nature,       mostly: [vegetation, terrain], of: [vegetation, terrain, mountain, rock, snow, water]}
  - {name: object,       mostly: [pole, trafficsign],
     of: [pole, trafficlight, trafficsign, trafficsignback, trafficsignany, streetlight, billboard, banner, bench,
          bikerack, cctvcamera, firehydrant, junctionbox, mailbox, parkingmeter, phonebooth, trafficcone, trashcan,
          vendingmachine]}

everyday_names:
  void: unlabeled
  unlabelled: unlabeled
  rectification border: overlay
  train: onrails
  tram: onrails
  people: person
  cyclist: bicyclist
  bike: bicycle
  motorbike: motorcycle
  lorry: truck
  kerb: curb
  marking: roadmarking
  lane marking: roadmarking
  zebra crossing: crosswalkzebra
  street lamp: streetlight

labels:
  # A whole says what it `mostly` is. Where a target has no label for the whole, its kinds decide where it goes.
  - {name: roadmarking,      kind_of: road,   mostly: [solidline, dashedline]}
  - {name: rider,            kind_of: person, mostly: [bicyclist, motorcyclist]}
  - {name: vegetation,                        mostly: [vegetation, tree]}

  # WD2's benchmark scores these three as road, or not at all.
  - {name: crosswalkzebra,   kind_of: roadmarking}
  - {name: pedestrianarea,   kind_of: sidewalk}
  - {name: sand,             kind_of: terrain}

  # The others are kinds of those that it scores them as.
  - {name: manhole,          kind_of: road}
  - {name: pothole,          kind_of: road}
  - {name: catchbasin,       kind_of: road}
  - {name: tramtrack,        kind_of: road}
  - {name: bikelane,         kind_of: road}
  - {name: servicelane,      kind_of: road}
  - {name: crosswalkplain,   kind_of: road}
  - {name: curb,             kind_of: sidewalk}
  - {name: curbcut,          kind_of: sidewalk}
  - {name: bikelanesidewalk, kind_of: sidewalk}
  - {name: manholesidewalk,  kind_of: sidewalk}
  - {name: curbterrain,      kind_of: terrain}
  - {name: otherbarrier,     kind_of: wall}
  - {name: polegroup,        kind_of: pole}
  - {name: utilitypole,      kind_of: pole}
  - {name: trafficsignframe, kind_of: pole}
  - {name: bicyclist,        kind_of: rider}
  - {name: motorcyclist,     kind_of: rider}
  - {name: otherrider,       kind_of: rider}
  - {name: autorickshaw,     kind_of: motorcycle}
  - {name: dashcammount,     kind_of: egovehicle}

  # A class's train id is its id - 1. Converted datasets store these ids, so new classes go at the end.
  - {id:  81, name: solidline,        color: [255, 193,  37], supercategory: flat}
  - {id:  82, name: dashedline,       color: [128,   0, 255], supercategory: flat}
  - {id:  83, name: zigzagline,       color: [255, 140,  90], supercategory: flat}
  - {id:  84, name: arrow,            color: [  0, 220, 220], supercategory: flat,   thing: true}
  - {id:  85, name: stopline,         color: [255,  90,  90], supercategory: flat,   thing: true}
  - {id:  86, name: givewaymarking,   color: [255, 170, 200], supercategory: flat,   thing: true}
  - {id:  87, name: hatchedmarking,   color: [200, 230, 120], supercategory: flat}
  - {id:  88, name: roadsymbol,       color: [120, 200, 255], supercategory: flat,   thing: true}
  - {id:  89, name: roadtext,         color: [235, 235, 200], supercategory: flat,   thing: true}
  - {id:  90, name: roadshoulder,     color: [160, 110, 150], supercategory: flat}
  - {id:  91, name: parkingaisle,     color: [210, 140, 150], supercategory: flat}
  - {id:  92, name: trafficisland,    color: [128, 196, 128], supercategory: flat}
  - {id:  93, name: driveway,         color: [190, 120,  60], supercategory: flat, kind_of: parking}
  - {id:  94, name: concreteblock,    color: [140, 150, 170], supercategory: construction}
  - {id:  95, name: roadmedian,       color: [ 60, 130, 130], supercategory: construction}
  - {id:  96, name: roadsidebarrier,  color: [110, 140, 190], supercategory: construction}
  - {id:  97, name: laneseparator,    color: [170, 190, 230], supercategory: construction}
  - {id:  98, name: temporarybarrier, color: [240, 120,  30], supercategory: construction, thing: true}
  - {id:  99, name: garage,           color: [110,  90,  80], supercategory: construction}
  - {id: 100, name: trafficcone,      color: [255,  80,   0], supercategory: object, thing: true, aliases: [cone]}
  - {id: 101, name: parkingmeter,     color: [ 20,  20, 255], supercategory: object, thing: true}
  - {id: 102, name: watervalve,       color: [ 90, 160, 200], supercategory: object, thing: true, kind_of: manhole}
  - {id: 103, name: pedestrianlight,  color: [250, 200,  90], supercategory: object, thing: true}
  - {id: 104, name: cyclistlight,     color: [220, 140,  60], supercategory: object, thing: true}
  - {id: 105, name: directionsign,    color: [ 40, 160, 110], supercategory: object, thing: true}
  - {id: 106, name: parkingsign,      color: [  0,   0, 196], supercategory: object, thing: true}
  - {id: 107, name: temporarysign,    color: [240, 200,   0], supercategory: object, thing: true}
  - {id: 108, name: speedbump,        color: [110, 110,   0], supercategory: flat}
  - {id: 109, name: cobblestone,      color: [180,  50, 180], supercategory: flat}
  - {id: 110, name: guidepost,        color: [233, 100,   0], supercategory: object,  thing: true}
  - {id: 111, name: tractor,          color: [ 60,  90,  40], supercategory: vehicle, thing: true}
  - {id: 112, name: child,            color: [255, 110, 130], supercategory: human,   thing: true}
  - {id: 113, name: tree,             color: [ 50, 110,  30], supercategory: nature}
  - {id: 114, name: archway,          color: [120,  70, 100], supercategory: construction}
  - {id: 115, name: rail,             color: [  0, 254, 254], supercategory: flat}
  - {id: 116, name: trackbed,         color: [ 90,  40,  40], supercategory: flat}
  - {id: 117, name: embeddedrail,     color: [  0,  68,  63], supercategory: flat}
  - {id: 118, name: gate,             color: [160, 110, 110], supercategory: construction}
  - {id: 119, name: busstop,          color: [ 64, 128, 128], supercategory: construction, thing: true}
  - {id: 120, name: vendingmachine,   color: [128,  64,   0], supercategory: object,  thing: true}
  - {id: 121, name: stopsign,         color: [200,  30,  30], supercategory: object,  thing: true}
  - {id: 122, name: rock,             color: [170, 100,  50], supercategory: nature}
  - {id: 123, name: airplane,         color: [106,   0, 228], supercategory: vehicle, thing: true}

  # These came after users had written policies, so they yield: to a label's `means` and `holds`, and to a user's ids.
  - {id: 124, name: laneline,         color: [255, 225, 120], supercategory: flat, yields: true,
     mostly: [solidline, dashedline]}
  - {id: 125, name: othermarking,     color: [225, 200, 170], supercategory: flat, yields: true, rest_of: roadmarking}
  # Dirt that one may drive on. A target without it teaches it only as what road and parking have in common.
  - {id: 126, name: unpaved,          color: [150, 110,  70], supercategory: flat, yields: true,
     mostly: [road, parking]}
