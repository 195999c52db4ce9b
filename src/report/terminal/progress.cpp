#include "report/terminal/progress.hpp"

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <string_view>

#include <indicators/details/stream_helper.hpp>
#include <unistd.h>

namespace policyfit {
namespace {

constexpr auto redraw_interval = std::chrono::milliseconds(100);
constexpr std::size_t progress_bar_width = 30;
constexpr std::string_view erase_rest_of_line = "\x1b[K";

bool is_stderr_terminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

ProgressBar::ProgressBar() : visible_(is_stderr_terminal()) {}

ProgressBar::~ProgressBar() {
  if (visible_) std::cerr << '\r' << erase_rest_of_line << std::flush;
}

void ProgressBar::show_progress(double fraction) {
  if (!visible_) return;
  const Clock::time_point now = Clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + redraw_interval;

  // The bar classes of `indicators` call setlocale on each draw, which would affect number parsing
  // and formatting in worker threads, so only its low-level writers are used.
  const double percent = 100 * std::clamp(fraction, 0.0, 1.0);
  std::ostringstream line;
  line << "\rtraining ▕";
  indicators::details::BlockProgressScaleWriter(line, progress_bar_width)
      .write(static_cast<float>(percent));
  line << "▏ " << static_cast<int>(percent) << "% ";
  indicators::details::write_duration(line, now - start_);
  line << ' ' << erase_rest_of_line;
  std::cerr << line.str() << std::flush;
}

}  // namespace policyfit
