cmake_minimum_required(VERSION 3.22)
project(vonk VERSION 0.1.0 DESCRIPTION "Spark Core in C" LANGUAGES C)

option(VONK_BUILD_TESTS "Build the tests" ON)
set(VONK_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE)
# Functions travel between processes as (build id, offset).
add_link_options(LINKER:--build-id LINKER:--as-needed)
if(VONK_SANITIZE)
  add_compile_options(-O1 -fsanitize=${VONK_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${VONK_SANITIZE})
endif()

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Each folder of src/ adds its sources and libraries to these objects.
add_library(vonk_objects OBJECT)
target_include_directories(vonk_objects PUBLIC include src)
target_compile_definitions(vonk_objects PUBLIC VONK_VERSION="${PROJECT_VERSION}")
target_link_libraries(vonk_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

# Link the engine against the pkg-config modules given.
function(vonk_link)
  foreach(module ${ARGN})
    pkg_check_modules(${module} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
    target_link_libraries(vonk_objects PUBLIC PkgConfig::${module})
  endforeach()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
target_sources(vonk_objects PRIVATE ${sources})
file(GLOB folder_settings CONFIGURE_DEPENDS src/*/build.cmake)
foreach(file ${folder_settings})
  include(${file})
endforeach()

# libvonk.so exports the public API. The archive also has the internal one, for tests and tools.
add_library(vonk SHARED)
target_link_libraries(vonk PRIVATE vonk_objects)
target_include_directories(vonk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:include>)
set_target_properties(vonk PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
add_library(vonk_static STATIC)
target_link_libraries(vonk_static PUBLIC vonk_objects)
target_link_options(vonk INTERFACE LINKER:--build-id)

# What scripts/build makes: everything but the tests.
add_custom_target(programs)
add_dependencies(programs vonk)
foreach(folder cli examples bench python)
  file(GLOB present CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  if(present)
    add_subdirectory(${folder})
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    add_dependencies(programs vonk ${targets})
  endif()
endforeach()

if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(VONK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
