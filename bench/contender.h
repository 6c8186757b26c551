// One library's way of computing a problem, and the peers that offer some.
#ifndef QUOIN_BENCH_CONTENDER_H
#define QUOIN_BENCH_CONTENDER_H

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "machine.h"
#include "problem.h"

namespace bench {

// Thrown by a peer that does not offer the work.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Contender {
 public:
  virtual ~Contender() = default;
  virtual void create() = 0;   // Builds the operator and packs its weights, dropping the last one.
  virtual void prepare() = 0;  // Everything else that need not be repeated for a new input.
  virtual void run() = 0;
  virtual void rest() = 0;  // Stops its threads from spinning.
  virtual std::vector<float> result() const = 0;
  virtual std::string kernels() const = 0;
};

using Contenders = std::vector<std::unique_ptr<Contender>>;

struct Peer {
  // Called once, and before anything else. Returns the version and the cap, for people.
  std::string (*start)(const Machine& machine, bool capped);
  // Every way worth trying; the fastest counts.
  Contenders (*contenders)(const Problem& problem, const Machine& machine);
};

extern const Peer kXnnpack;
extern const Peer kOnednn;

}  // namespace bench

#endif
