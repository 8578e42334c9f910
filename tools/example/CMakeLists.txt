# A project of its own, built against the installed library.
cmake_minimum_required(VERSION 3.22)
project(pgpvac-example LANGUAGES CXX)

find_package(pgpvac REQUIRED)
add_executable(freeze freeze.cpp)
target_link_libraries(freeze PRIVATE pgpvac::pgpvac)
