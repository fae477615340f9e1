"""Everyday names for the classes that detectors know."""

from moce.reasoning.language.words import phrases, stems

SYNONYMS = {
    "person": "human, human being, individual, someone, somebody, anyone, anybody, folks",
    "bicycle": "bike, pushbike",
    "car": "automobile",
    "motorcycle": "motorbike, motor bike, motor cycle",
    "airplane": "plane, aeroplane, aircraft, jet",
    "truck": "lorry",
    "boat": "watercraft",
    "traffic light": "traffic signal, stoplight, stop light",
    "fire hydrant": "hydrant",
    "cow": "cattle",
    "backpack": "rucksack, back pack",
    "handbag": "purse, hand bag",
    "tie": "necktie",
    "suitcase": "luggage",
    "frisbee": "flying disc",
    "skis": "pair of skis",
    "sports ball": "ball",
    "baseball bat": "bat",
    "baseball glove": "mitt",
    "surfboard": "surf board",
    "skateboard": "skate board",
    "tennis racket": "racket, racquet, tennis racquet",
    "wine glass": "wineglass",
    "cup": "mug",
    "hot dog": "hotdog",
    "donut": "doughnut",
    "couch": "sofa, settee",
    "potted plant": "houseplant, house plant, pot plant, plant in a pot",
    "dining table": "table, dinner table",
    "tv": "television, tv set, television set, telly",
    "laptop": "laptop computer, notebook computer",
    "mouse": "computer mouse",
    "remote": "remote control",
    "keyboard": "computer keyboard",
    "cell phone": "cellphone, mobile phone, smartphone, phone, mobile",
    "microwave": "microwave oven",
    "oven": "stove",
    "refrigerator": "fridge",
    "scissors": "pair of scissors",
    "teddy bear": "teddy",
    "hair drier": "hair dryer, hairdryer, blow dryer",
}

BROADER = {
    "animal": "bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe",
    "pet": "cat, dog",
    "vehicle": "bicycle, car, motorcycle, airplane, bus, train, truck, boat",
    "furniture": "chair, couch, bed, dining table, bench",
    "fruit": "banana, apple, orange",
    "vegetable": "broccoli, carrot",
    "food": "banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake",
    "utensil": "fork, knife, spoon",
    "cutlery": "fork, knife, spoon",
    "appliance": "microwave, oven, toaster, refrigerator",
    "bag": "backpack, handbag, suitcase",
}
"""Finding a member proves the group. Finding none does not disprove it: a goat is an animal too."""

NARROWER = {
    "person": "man, woman, boy, girl, child, kid, lady, guy, baby, player",
    "dog": "puppy",
    "cat": "kitten",
    "car": "taxi",
    "tv": "monitor",
}
"""The detector cannot tell these from the rest of their class."""

COMPOUNDS = frozenset(
    name
    for label, synonyms in SYNONYMS.items()
    for name in phrases(f"{label}, {synonyms}, parking meter, stop sign")
    if len(name) > 1
)
"""Names of several words, of which none is a mere modifier."""

SEEING = frozenset(
    stems(
        """there any anywhere somewhere visible see seen spot spotted appear appearing present
        presence contain containing include included including show shown showing depict depicted
        feature featured pictured captured exist notice detect detected found observe
        caught discern perceive glimpse locate displayed portray portrayed photographed
        represented evident apparent observed noticed spotting identified identifiable
        recognize recognise sight available around"""
    )
)
"""Words that ask whether something is in view, and set no other condition."""

SIDES = {
    "left of": phrases("left, leftmost, leftward"),
    "right of": phrases("right, rightmost, rightward"),
    "above": phrases("above, higher, higher up"),
    "below": phrases("below, lower, lower down"),
}

NOUN_WORDS = frozenset(
    stems(
        " ".join(word for table in (SYNONYMS, BROADER) for pair in table.items() for word in pair)
        + " umbrella kite snowboard bottle bowl toilet sink book clock vase toothbrush side"
        + " parking meter stop sign"
    )
)
