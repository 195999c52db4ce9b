#include "experiment/threads.hpp"

#include <algorithm>
#include <mutex>

#include <ATen/Parallel.h>
#include <c10/core/DefaultDtype.h>
#include <c10/util/typeid.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include "core/interruption.hpp"

namespace policyfit {
namespace {

/// A reference-counted override of a process-wide setting. The last release restores the value.
template <typename Value>
class SharedSetting {
 public:
  SharedSetting(Value (*get)(), void (*set)(Value)) : get_(get), set_(set) {}

  void acquire(Value value) {
    const std::scoped_lock lock(mutex_);
    const Value current = get_();
    if (reference_count_++ == 0) original_ = current;
    if (current != value) set_(value);
  }
  void release() {
    const std::scoped_lock lock(mutex_);
    if (--reference_count_ == 0 && get_() != original_) set_(original_);
  }

 private:
  Value (*get_)();
  void (*set_)(Value);
  std::mutex mutex_;
  int reference_count_ = 0;
  Value original_{};
};

SharedSetting<int>& get_thread_count_setting() {
  static SharedSetting<int> setting(at::get_num_threads, at::set_num_threads);
  return setting;
}

SharedSetting<caffe2::TypeMeta>& get_default_dtype_setting() {
  static SharedSetting<caffe2::TypeMeta> setting(
      []() -> caffe2::TypeMeta { return c10::get_default_dtype(); }, c10::set_default_dtype);
  return setting;
}

/// Sets LibTorch's thread count to 1 on each thread that joins the arena, before it calls BLAS.
struct SingleThreadObserver final : tbb::task_scheduler_observer {
  explicit SingleThreadObserver(tbb::task_arena& arena) : task_scheduler_observer(arena) {
    get_thread_count_setting().acquire(1);
    observe();
  }
  SingleThreadObserver(const SingleThreadObserver&) = delete;
  SingleThreadObserver& operator=(const SingleThreadObserver&) = delete;
  ~SingleThreadObserver() override {
    observe(false);
    get_thread_count_setting().release();
  }
  void on_scheduler_entry(bool /*is_worker*/) override { at::init_num_threads(); }
};

}  // namespace

DefaultDtypeGuard::DefaultDtypeGuard() {
  get_default_dtype_setting().acquire(caffe2::TypeMeta::Make<float>());
}

DefaultDtypeGuard::~DefaultDtypeGuard() { get_default_dtype_setting().release(); }

void run_with_threads(int jobs, const std::function<void()>& work) {
  const DefaultDtypeGuard dtype_guard;
  const int core_count = tbb::this_task_arena::max_concurrency();
  tbb::task_arena arena(jobs > 0 ? std::min(jobs, core_count) : core_count);
  const SingleThreadObserver observer(arena);
  Interruption local_interruption;
  arena.execute([&, caller_interruption = Interruption::get_current()] {
    const Interruption::Scope scope(caller_interruption != nullptr ? caller_interruption
                                                                   : &local_interruption);
    work();
  });
}

}  // namespace policyfit
