import pytest

from petseg.base.anatomy import ANATOMY_OF_TYPE, HEART, LEFT, TISSUE
from petseg.base.naming import default_name, identified, margin_name
from petseg.organs import places

NAMES = {
    "GTV": ["GTVp", "gtv_n1", "iGTV", "lung_gtv", "node_near_heart", "Liver met", "heartTumour", "Lesion 3", "MTV 41"],
    "CTV": ["CTV_High", "HRCTV", "ITV", "GTV+5mm", "GTV margin", "Tumor Bed"],
    "PTV": ["PTV_7000", "zPTVopt", "PTV-GTV"],
    "ORGAN": [
        "SpinalCord",
        "spinal_cord",
        "SPINALCORD",
        "Rückenmark",
        "Parotid_L",
        "Lt Lung",
        "Lungs-GTV",
        "OpticNrv_R",
        "Bowel_Small",
        "lung_upper_lobe_left",
        "SpinalCord_PRV05",
        "Liver ref",
        "blood pool",
        "Femur_Head_L",
        "Lens_L",
    ],
    "EXTERNAL": ["BODY", "External", "Patient Outline"],
    "": ["sweetheart", "behind_heart", "Segment_1", "Scar", "patient_07", "病变"],
}


@pytest.mark.parametrize("roi_type", NAMES)
def test_a_name_gives_the_type(roi_type):
    assert {name: identified(name)[0] for name in NAMES[roi_type]} == dict.fromkeys(NAMES[roi_type], roi_type)


def test_only_a_name_that_means_the_organ_gets_its_code():
    assert [identified(name)[1] for name in ("heart", "HEART_mask", "patient3_Heart")] == [HEART] * 3
    assert [identified(name)[1] for name in ("node_near_heart", "near heart", "Heart wall", "Heart-PTV")] == [None] * 4
    assert identified("Kidney_L")[1].modifier == LEFT


def test_what_a_file_states_outweighs_a_name_unless_it_is_a_programs_default():
    tumour = ANATOMY_OF_TYPE["GTV"]
    assert identified("Heart", "GTV") == ("GTV", None)
    assert identified("Liver", "", tumour) == ("GTV", tumour)
    assert identified("Segment_1", "", HEART) == ("ORGAN", HEART)
    assert identified("Heart", "", TISSUE) == ("ORGAN", HEART)
    assert identified("GTVp", "ORGAN") == ("GTV", None)
    assert identified("CTV", "", tumour) == ("CTV", None)


def test_a_lesion_that_is_named_by_its_place_never_goes_out_under_an_organs_name():
    assert [default_name(name, "GTV") for name in ("left neck", "liver 2")] == ["GTV^Neck_L", "GTV2_Liver"]
    assert default_name("liver", "ORGAN") == "liver"
    regions = [name for _, name in places._REGIONS]
    for place in (*regions, *places._HOSTS.values(), *places._PAIRED_HOSTS.values(), "leg", "arm", "shoulder"):
        assert (name := default_name(f"right {place} 12", "GTV")).startswith("GTV12") and len(name) <= 16


def test_default_names_follow_tg_263():
    assert [default_name(name, "GTV") for name in ("Lesion 2", "mask", "Left node")] == ["GTV2", "GTV", "Left node"]
    assert [margin_name(name, "CTV", 5) for name in ("GTVn2", "Left upper node")] == ["CTVn2", "CTV_Left_upper_n"]
    assert [margin_name(name, "AVOIDANCE", 3) for name in ("Brainstem", "OpticNrv_L", "OpticChiasm")] == [
        "Brainstem_PRV03",
        "OpticNrv_PRV03_L",
        "OpticChiasm_PRV3",
    ]


def test_a_shortened_prv_keeps_its_side():
    assert [margin_name(f"BrachialPlex_{side}", "AVOIDANCE", 5) for side in "LR"] == [
        "BrachialPl_PRV_L",
        "BrachialPl_PRV_R",
    ]


def test_a_name_that_starts_like_one_of_tg_263s_organs_may_be_a_lesions():
    names = "Bone_L4", "Bone_Uptake", "Bone_Myeloma", "CN_Schwannoma", "V_SUV4", "VB_T04", "Bone_Met"
    assert {identified(name)[0] for name in names} <= {"", "GTV"}
