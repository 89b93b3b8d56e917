find_package(Python REQUIRED COMPONENTS Interpreter)

add_test(NAME python.package COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/package.py)
add_test(NAME python.operators COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/operators.py --slice 60 --samples 20)
add_test(NAME python.models COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/models.py --slice 10)
set_tests_properties(python.package python.operators python.models PROPERTIES
  ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=1;OMP_WAIT_POLICY=passive")
