find_package(GTest REQUIRED)

add_executable(trajfield_tests)
target_link_libraries(trajfield_tests PRIVATE trajfield_lib trajfield_shared trajfield_json PNG::PNG
  GTest::gmock GTest::gtest_main)
target_compile_definitions(trajfield_tests PRIVATE TRAJFIELD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Tests spend their time compiling, not running.
target_compile_options(trajfield_tests PRIVATE $<$<CONFIG:Release>:-O1>)

file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "^(fuzz|install)/")
list(FILTER sources INCLUDE REGEX "${TRAJFIELD_TEST_SOURCES}")
target_sources(trajfield_tests PRIVATE ${sources})
compile_by_directory(trajfield_tests)
precompile_headers(trajfield_tests spdlog/spdlog.h gmock/gmock.h random)

if("install/check.cmake" MATCHES "${TRAJFIELD_TEST_SOURCES}")
  add_test(NAME Install.AnotherProjectUsesTheLibrary
    COMMAND "${CMAKE_COMMAND}" "-DBUILD_DIR=${PROJECT_BINARY_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}"
            "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DFLAGS=${CMAKE_CXX_FLAGS}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/install/check.cmake")
endif()

add_subdirectory(fuzz)

include(GoogleTest)
gtest_discover_tests(trajfield_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

# For the preset `staging`: the code that starts threads, without the pipelines that take minutes to compile.
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread")
  add_executable(trajfield_staging_tests EXCLUDE_FROM_ALL
    ../kernels/runtime/gpu.cpp
    ../kernels/runtime/interrupt.cpp
    ../kernels/runtime/stream.cpp
    ../kernels/runtime/thread_pool.cpp
    ../lib/run/progress.cpp
    ../lib/run/staging.cpp
    ../lib/run/timings.cpp
    ../lib/run/workers.cpp
    run/threads_test.cpp)
  target_include_directories(trajfield_staging_tests PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(trajfield_staging_tests PRIVATE TRAJFIELD_HAS_CUDA=0 TRAJFIELD_GPU_BUILD="none")
  target_link_libraries(trajfield_staging_tests PRIVATE spdlog::spdlog GTest::gmock GTest::gtest_main)
  add_test(NAME StagingAlone COMMAND trajfield_staging_tests --gtest_repeat=3)
endif()

# End to end: the built command, driven by pytest. A distribution's modules serve only its own interpreter, which need
# not be the first on the PATH.
function(has_test_modules result python)
  execute_process(COMMAND "${python}" -c "import h5py, numpy, pytest, scipy" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(TRAJFIELD_TEST_PYTHON python3 VALIDATOR has_test_modules DOC "The Python of the end-to-end tests")
if(NOT TRAJFIELD_TEST_PYTHON)
  message(WARNING "No python3 has NumPy, SciPy, h5py and pytest, so the end-to-end tests will fail")
endif()

# The tests above look for leaks. Here that would slow each of thousands of runs, and find MPI's own.
file(GLOB_RECURSE end_to_end_files CONFIGURE_DEPENDS e2e/test_*.py)
list(FILTER end_to_end_files INCLUDE REGEX "${TRAJFIELD_TEST_SOURCES}")
foreach(path IN LISTS end_to_end_files)
  string(REGEX REPLACE ".*/test_(.*)\\.py$" "EndToEnd.\\1" name "${path}")
  add_test(NAME ${name} COMMAND "${TRAJFIELD_TEST_PYTHON}" -B -m pytest -q -rfEs -p no:cacheprovider "${path}")
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "TRAJFIELD_PROGRAM=$<TARGET_FILE:trajfield>;LSAN_OPTIONS=detect_leaks=0"
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ (skipped|deselected)(, [0-9]+ deselected)? in")
  # The longest start first.
  if(name MATCHES "\\.(pack_values|cluster|search|mishaps|pme_sharing)$")
    set_tests_properties(${name} PROPERTIES COST 1000)
  endif()
  if(name STREQUAL "EndToEnd.gpu_alone")
    set_tests_properties(${name} PROPERTIES RUN_SERIAL ON)
  endif()
endforeach()
