# yaml-language-server: $schema=policy.schema.json
#
# The vehicle classes of DOTA (Xia et al., CVPR 2018), as a target for VEDAI. No official table joins the two.
# Native ids are the places in DOTA v1.0's list of 15 classes, from 0. Motorcycles and `other` match none.
format: 1
name: dota
title: DOTA's vehicle classes
over: vedai
otherwise: unlabeled

labels:
  - {id:   0, name: plane}
  - {id:   1, name: ship, holds: [boat], judgement: "VEDAI's boats are small, and often on land"}
  - {id:   9, name: large-vehicle, holds: [truck, bus, camping car], judgement: "camping cars are as long as trucks"}
  - {id:  10, name: small-vehicle, holds: [car, pickup, van, tractor], judgement: "tractors are as long as cars"}
  - {id: 254, name: background}
  - {id: 255, name: unlabeled}
