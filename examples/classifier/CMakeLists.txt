cmake_minimum_required(VERSION 3.20)
project(classifier_example LANGUAGES CXX)

set(MODEL_FILE "" CACHE FILEPATH "The resnet18.onnx that export.py wrote")
if(NOT EXISTS "${MODEL_FILE}")
  message(FATAL_ERROR "Run export.py FOLDER, and pass -DMODEL_FILE=FOLDER/resnet18.onnx")
endif()

find_package(foldc REQUIRED)
find_package(libjpeg-turbo REQUIRED)
foldc_add_model(resnet18 MODEL "${MODEL_FILE}")

add_executable(classify main.cc picture.cc)
target_link_libraries(classify PRIVATE resnet18 libjpeg-turbo::turbojpeg)
