#include <cstdlib>

#include "cli/program.hpp"

int main(int argc, char** argv) {
  // All output is already flushed. _Exit skips the slow destruction of LibTorch's operator tables.
  std::_Exit(policyfit::cli::run_program({argv + 1, argv + argc}));
}
