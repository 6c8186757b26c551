# The elementwise operators.
target_sources(quoin PRIVATE
  ../../driver/qp8.cc
  ../../driver/short_rows.cc
  add.cc
  channelwise.cc
  convert.cc
  feature_map.cc
  prelu.cc
  requantize.cc
  unary.cc
  unary_table.cc
)
