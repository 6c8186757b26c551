# The elementwise operators.
target_sources(quoin PRIVATE
  convert.cc
  qp8.cc
  rows.cc
)
