// The public functions that describe qp8 buffers.
#include "driver/qp8.h"

#include "core/arguments.h"

quoin_status quoin_qp8_size(const quoin_qp8_geometry* geometry, size_t rows, size_t channels,
                            size_t* size, quoin_error* error) {
  QUOIN_REQUIRE(geometry != nullptr, error, "geometry is NULL");
  QUOIN_REQUIRE(size != nullptr, error, "size is NULL");
  QUOIN_TRY(quoin::check_qp8_geometry(*geometry, error));
  const quoin::Size bytes = quoin::qp8_size(*geometry, rows, channels);
  QUOIN_SUPPORT(bytes.fits(), error, "rows and channels overflow the address space");
  *size = bytes.value();
  return QUOIN_OK;
}

// Matmul reads plain rows, which is what one row in a block gives.
quoin_status quoin_qp8_fastest_geometry(const quoin_context* context, quoin_qp8_geometry* geometry,
                                        quoin_error* error) {
  QUOIN_REQUIRE(geometry != nullptr, error, "geometry is NULL");
  quoin::Context chosen;
  QUOIN_TRY(read_context(context, chosen, error));
  *geometry = {1, 4, 1};
  return QUOIN_OK;
}
