"""Hidden objects of a rigged asset."""

import builders as b

from jigsaw3d.asset.importers.hidden import HIDDEN, move_hidden_objects, rejoin_hidden_objects
from jigsaw3d.asset.scene import placements


def rig():
    """A cloak that has morph weights and a child, and a sword in the hand, are hidden."""
    asset = b.asset_of(b.grid())
    asset.json["nodes"] = [
        {"name": "Rig", "children": [1, 2, 3]},
        {"name": "Hand", "translation": [1, 0, 0], "children": [4]},
        {"name": "Body", "mesh": 0, "skin": 0},
        {"name": "Cloak", "mesh": 0, "skin": 0, "children": [5], HIDDEN: True},
        {"name": "Sword", "mesh": 0, HIDDEN: True},
        {"name": "Clasp"},
    ]
    asset.json["skins"] = [{"joints": [1]}]
    asset.json["animations"] = [{"channels": [{"target": {"node": 3, "path": "weights"}}]}]
    move_hidden_objects(asset)
    return asset


def test_they_leave_the_scene_with_their_skins_clips_and_places():
    asset = rig()
    found = {own.node["name"]: own for own in placements(asset)}
    assert {name: own.shown for name, own in found.items()} == {"Body": True, "Cloak": False, "Sword": False}
    assert found["Sword"].matrix[0, 3] == 1
    assert found["Cloak"].joints[0, 0, 3] == 1
    assert asset.all("animations")[0]["channels"][0]["target"]["node"] == found["Cloak"].index
    assert found["Cloak"].index in set(asset.roots()) - {root for own in asset.all("scenes") for root in own["nodes"]}


def test_they_can_be_put_back_on_their_bones():
    nodes = (asset := rig()).all("nodes")
    assert [nodes[index]["name"] for index in rejoin_hidden_objects(asset)] == ["Cloak", "Sword"]
    assert nodes[1]["children"] == [4]
    assert all(own.shown for own in placements(asset))
