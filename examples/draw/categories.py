"""Full class lists, for the config files that come with MVD and WildDash 2.

Classes stand in id order after their group. `*` has instances, `!` is not evaluated, and the
colour follows `=`.
"""

from typing import NamedTuple


class Category(NamedTuple):
    group: str
    name: str
    instances: bool
    evaluate: bool
    colour: list[int]


def parse(table: str) -> list[Category]:
    categories, group = [], ""
    for word in table.split():
        if word.endswith(":"):
            group = word[:-1]
            continue
        flagged, colour = word.split("=")
        name, rgb = flagged.rstrip("*!").replace("_", " "), list(bytes.fromhex(colour))
        categories.append(Category(group, name, "*" in flagged, "!" not in flagged, rgb))
    return categories


MVD_V1 = parse("""
animal: bird*=a52a2a ground-animal*=00c000
construction--barrier: curb=c4c4c4 fence=be9999 guard-rail=b4a5b4 other-barrier=5a7896 wall=66669c
construction--flat: bike-lane=8040ff crosswalk-plain*=8c8cc8 curb-cut=aaaaaa parking=faaaa0
    pedestrian-area=606060 rail-track=e6968c road=804080 service-lane=6e6e6e sidewalk=f423e8
construction--structure: bridge=966464 building=464646 tunnel=96785a
human: person*=dc143c
human--rider: bicyclist*=ff0000 motorcyclist*=ff0064 other-rider*=ff00c8
marking: crosswalk-zebra*=c88080 general=ffffff
nature: mountain=40aa40 sand=e6a032 sky=4682b4 snow=beffff terrain=98fb98 vegetation=6b8e23
    water=00aa1e
object: banner*=ffff80 bench*=fa001e bike-rack*=648cb4 billboard*=dcdcdc catch-basin*=dc8080
    cctv-camera*=de2828 fire-hydrant*=64aa1e junction-box*=282828 mailbox*=212121 manhole*=6480a0
    phone-booth*=8e0000 pothole=466496 street-light*=d2aa64
object--support: pole*=999999 traffic-sign-frame*=808080 utility-pole*=000050
object: traffic-light*=faaa1e
object--traffic-sign: back*=c0c0c0 front*=dcdc00
object: trash-can*=8c8c14
object--vehicle: bicycle*=770b20 boat*=9600ff bus*=003c64 car*=00008e caravan*=00005a
    motorcycle*=0000e6 on-rails=005064 other-vehicle*=804040 trailer*=00006e truck*=000046
    wheeled-slow*=0000c0
void: car-mount=202020 ego-vehicle=780a0a unlabeled!=000000
""")

MVD_V2 = parse("""
animal: bird*=a52a2a ground-animal*=00c000
construction--barrier: ambiguous!=faaa1f concrete-block=faaa20 curb=c4c4c4 fence=be9999
    guard-rail=b4a5b4 other-barrier=5a7896 road-median=faaa21 road-side=faaa22 separator=808080
    temporary*=faaa23 wall=66669c
construction--flat: bike-lane=8040ff crosswalk-plain*=8c8cc8 curb-cut=aaaaaa driveway*=faaa24
    parking=faaaa0 parking-aisle=faaa25 pedestrian-area=606060 rail-track=e6968c road=804080
    road-shoulder=6e6e6e service-lane=6e6e6e sidewalk=f423e8 traffic-island=80c480
construction--structure: bridge=966464 building=464646 garage=969696 tunnel=96785a
human--person: individual*=dc143c person-group!=dc143c
human--rider: bicyclist*=ff0000 motorcyclist*=ff0064 other-rider*=ff00c8
marking--continuous: dashed=ffffff solid=ffffff zigzag=faaa1d
marking--discrete: ambiguous!=faaa1c
marking--discrete--arrow: left*=faaa1a other*=faaa19 right*=faaa18 split-left-or-straight*=faaa16
    split-right-or-straight*=faaa15 straight*=faaa14
marking--discrete: crosswalk-zebra*=ffffff give-way-row*=faaa13 give-way-single*=faaa12
marking--discrete--hatched: chevron=faaa0c diagonal=faaa0b
marking--discrete: other-marking*=ffffff stop-line*=ffffff
marking--discrete--symbol: bicycle*=faaa10 other*=faaa0f
marking--discrete: text*=faaa0f
marking-only--continuous: dashed=ffffff
marking-only--discrete: crosswalk-zebra=ffffff other-marking=ffffff text=ffffff
nature: mountain=40aa40 sand=e6a032 sky=4682b4 snow=beffff terrain=98fb98 vegetation=6b8e23
    water=00aa1e
object: banner*=ffff80 bench*=fa001e bike-rack*=648cb4 catch-basin*=dc8080 cctv-camera*=de2828
    fire-hydrant*=64aa1e junction-box*=282828 mailbox*=212121 manhole*=6480a0
    parking-meter*=1414ff phone-booth*=8e0000 pothole=466496
object--sign: advertisement*=faab1e ambiguous*!=faac1e back*=faad1e information*=faae1e
    other*=faaf1e store*=fab01e
object: street-light*=d2aa64
object--support: pole*=999999 pole-group!=999999 traffic-sign-frame*=808080 utility-pole*=000050
object: traffic-cone*=d23c3c
object--traffic-light: general-single*=faaa1e pedestrians*=faaa1e general-upright*=faaa1e
    general-horizontal*=faaa1e cyclists*=faaa1e other*=faaa1e
object--traffic-sign: ambiguous*!=c0c0c0 back*=c0c0c0 direction-back*=c0c0c0
    direction-front*=dcdc00 front*=dcdc00 information-parking*=0000c4 temporary-back*=c0c0c0
    temporary-front*=dcdc00
object: trash-can*=8c8c14
object--vehicle: bicycle*=770b20 boat*=9600ff bus*=003c64 car*=00008e caravan*=00005a
    motorcycle*=0000e6 on-rails*=005064 other-vehicle*=804040 trailer*=00006e truck*=000046
    vehicle-group!=00008e wheeled-slow*=0000c0
object: water-valve*=aaaaaa
void: car-mount=202020 dynamic=6f4a00 ego-vehicle=780a0a ground=510051 static=6f6f00
    unlabeled!=000000
""")

WD2 = parse("""
void: unlabeled!=ffffff
vehicle: egovehicle*=001432
void: overlay!=141414 outofroi!=030303 static=040404 dynamic=6f4a00
flat: ground=510051 road=804080 sidewalk=f423e8 parking=faaaa0 railtrack=e6968c
construction: building=464646 wall=66669c fence=be9999 guardrail=b4a5b4 bridge=966464
    tunnel=96785a
object: pole*=989898 polegroup=999899 trafficlight*=faaa1e trafficsign*=dcdc00
nature: vegetation=6b8e23 terrain=98fb98
sky: sky=4682b4
human: person*=dc143c rider*=ff0000
vehicle: car*=00008e truck*=000046 bus*=003c64 caravan*=00005a trailer*=00006e onrails*=005064
    motorcycle*=0000e6 bicycle*=770b20 pickup*=280064 van*=002878
object: billboard*=ae4043 streetlight*=d2aa64
flat: roadmarking=c4b080
object: junctionbox*=282828 mailbox*=323232 manhole*=beb2d1 phonebooth*=3c3c3c pothole=d7bed7
    bikerack*=0f2d50 trafficsignframe*=808080 utilitypole*=000050
human: motorcyclist*=ff0064 bicyclist*=ff000a otherrider*=ff0000
nature: bird*=a52a2a groundanimal*=00c000
flat: curb=c4c4c4
object: trafficsignany*=dcdc0f trafficsignback*=c0c0c0 trashcan*=8c8c14 otherbarrier=5a7896
vehicle: othervehicle*=804040 autorickshaw*=000089
object: bench*=fa001e
nature: mountain=40aa40
flat: tramtrack=c00080
vehicle: wheeledslow*=0000c0 boat*=9600ff
flat: bikelane=8040ff bikelanesidewalk=b6aad9
object: banner*=ffff80
vehicle: dashcammount=141420
flat: water=00aa1e sand=e6a032 pedestrianarea=606060
object: firehydrant*=64aa1e cctvcamera*=de2828
flat: snow=beffff
object: catchbasin*=dc8080
flat: crosswalkplain*=8c8cc8 crosswalkzebra*=c88080
object: manholesidewalk*=c468cc
flat: curbterrain=96dc96 servicelane=6e6464 curbcut=aaaaaa
""")

WD2_BETA = parse("""
void: unlabeled!=000000
vehicle: ego_vehicle*=001432
void: rectification_border!=141414 out_of_roi!=000000 static=000000 dynamic=6f4a00
flat: ground=510051 road=804080 sidewalk=f423e8 parking!=faaaa0 rail_track!=e6968c
construction: building=464646 wall=66669c fence=be9999 guard_rail!=b4a5b4 bridge=966464
    tunnel=96785a
object: pole=999999 polegroup!=999999 traffic_light=faaa1e traffic_sign=dcdc00
nature: vegetation=6b8e23 terrain=98fb98
sky: sky=4682b4
human: person*=dc143c rider*=ff0000
vehicle: car*=00008e truck*=000046 bus*=003c64 caravan*!=00005a trailer*!=00006e on_rails*=005064
    motorcycle*=0000e6 bicycle*=770b20 pickup*=280064 van*=002878
object: billboard=ae4043 streetlight=d2aa64
flat: road-marking=c4b080
""")
