"""What the tests and the benchmark of the heart panel share."""

import slicer

from PETSegLib.mrml.volumes import write_volume

MODULE, SCAN = "PETHeartExtraction", "Transmission or CT"


def add_sequence(volumes, instance_uids=None):
    """Build a sequence as Slicer's importers do: numbered frames, and a browser with a proxy volume."""
    sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", "Water")
    for index, volume in enumerate(volumes):
        frame = slicer.vtkMRMLScalarVolumeNode()
        write_volume(frame, volume)
        if instance_uids:
            frame.SetAttribute("DICOM.instanceUIDs", " ".join(instance_uids[index]))
        sequence.SetDataNodeAtValue(frame, str(index))
    browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
    return sequence, browser.GetProxyNode(sequence)
