list(APPEND conformance_sources
  elementwise/add_test.cc
  elementwise/channelwise_test.cc
  elementwise/convert_given_test.cc
  elementwise/convert_rows_test.cc
  elementwise/unary_test.cc)
