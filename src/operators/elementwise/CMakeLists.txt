# The elementwise operators.
target_sources(quoin PRIVATE
  add.cc
  channelwise.cc
  convert.cc
  feature_map.cc
  prelu.cc
  qp8.cc
  requantize.cc
  rows.cc
  unary.cc
  unary_table.cc
)
