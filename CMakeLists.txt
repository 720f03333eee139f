cmake_minimum_required(VERSION 3.28.0)

project(PETSeg)

set(PETSEG_FILES_URL "file://${CMAKE_CURRENT_SOURCE_DIR}" CACHE STRING "Where this repository's files are served")

set(EXTENSION_HOMEPAGE "${PETSEG_FILES_URL}/README.md")
set(EXTENSION_CONTRIBUTORS "The PETSeg contributors")
set(EXTENSION_DESCRIPTION "Segments PET lesions for uptake figures, response and radiotherapy planning, and extracts the heart from transmission scans. Research software, not a medical device.")
set(EXTENSION_ICONURL "${PETSEG_FILES_URL}/Resources/PETSeg.png")
set(EXTENSION_SCREENSHOTURLS "${PETSEG_FILES_URL}/Resources/Screenshots/lesion.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE.txt")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(PETSegExtension)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
