// The fastest time of each step of a plan.
#ifndef QUOIN_LITERT_HOST_PROFILE_H
#define QUOIN_LITERT_HOST_PROFILE_H

#include "program.h"

namespace quoin_litert {

class Profile {
 public:
  // Where the next run leaves its times, which `note_run` then reads.
  double* times(const Program& program);
  void note_run();

  // A line for each step, if there was a run.
  std::string describe(const Program& program, quoin_session* session) const;

 private:
  std::vector<double> last_;
  std::vector<double> fastest_;
};

}  // namespace quoin_litert
#endif
