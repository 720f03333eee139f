import pydicom
import pytest
from pydicom import uid

from made_dicom import path_of, pet_series, save
from petseg.dicom.headers import parse_header
from petseg.dicom.writing import item


def assert_same_as_pydicom(path, first_bytes):
    assert parse_header(path, path.read_bytes()[:first_bytes]) == pydicom.dcmread(path)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_nested_sequences_of_undefined_length(tmp_path, syntax):
    dataset = pet_series(100.0, PatientName="Müller^Jörg")[0]
    drug = dataset.RadiopharmaceuticalInformationSequence[0]
    drug.RadionuclideCodeSequence, drug.RadiopharmaceuticalCodeSequence = [item(CodeMeaning="¹⁸F"), item()], []
    for element in dataset.iterall():
        element.is_undefined_length = element.VR == "SQ"
    drug.is_undefined_length_sequence_item = True
    path = path_of(dataset, save([dataset], tmp_path, syntax))
    for first_bytes in (None, -100):
        assert_same_as_pydicom(path, first_bytes)
    assert parse_header(path, path.read_bytes()[:700]) is None


@pytest.mark.filterwarnings("ignore:The value length")
@pytest.mark.parametrize("folder", ["sarcoma-001/pet", "breast-planning/ct", "suv-reference/DRO_2_4"])
def test_real_files(shared, folder):
    assert_same_as_pydicom(min((shared / "data/dicom" / folder).iterdir()), 2**16)
