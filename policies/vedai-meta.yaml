# yaml-language-server: $schema=policy.schema.json
#
# VEDAI's two meta-classes, as unions of its labels, under the numbers by which its DevKit selects them.
# Boats, planes, motorcycles, buses and `other` belong to neither. They are no background either, so they are ignored.
format: 1
name: vedai-meta
title: VEDAI's small and large land vehicles
over: vedai
otherwise: unlabeled

labels:
  - {id: 201, train_id: 0, name: small land vehicle, holds: [car, pickup, tractor, van],
     aliases: [slv, small land vehicles]}
  - {id: 301, train_id: 1, name: large land vehicle, holds: [truck, camping car], aliases: [llv, large land vehicles]}
  - {id:   0, train_id: 2, name: background}
  - {id: 255, name: unlabeled}
