find_package(CLI11 REQUIRED)
find_package(TBB REQUIRED)

add_executable(training_benchmark training_benchmark.cpp)
target_link_libraries(training_benchmark PRIVATE policyfit policyfit_common CLI11::CLI11 TBB::tbb)
target_include_directories(training_benchmark PRIVATE ../tests)
policyfit_use_torch(training_benchmark)
