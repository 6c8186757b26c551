/* Runs a graph of one small layer, and succeeds if the result is right. A wrong shape must get a
 * status, which shows that the library's exceptions work in a program that a C compiler linked. */
#include <quoin/graph.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static quoin_error error;

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "%s failed. %s\n", what, error.message);
  exit(1);
}

static quoin_value add_matrix(quoin_graph* graph, quoin_type type, int64_t rows, int64_t columns,
                              const void* data) {
  const int64_t dims[] = {rows, columns};
  quoin_value_desc desc = QUOIN_VALUE_DESC_INIT;
  desc.type = type;
  desc.rank = 2;
  desc.dims = dims;
  desc.data = data;
  quoin_value value = QUOIN_NO_VALUE;
  require(!quoin_graph_add_value(graph, &desc, &value, &error), "add_value");
  return value;
}

static quoin_program* compile(void) {
  static const int8_t weights[] = {3, -5, 7, 1, 2, -4};
  quoin_graph* graph = NULL;
  require(!quoin_graph_create(NULL, &graph, &error), "graph_create");
  quoin_value factors[2];
  factors[0] = add_matrix(graph, QUOIN_TYPE_U8, QUOIN_OPEN, 2, NULL);
  factors[1] = add_matrix(graph, QUOIN_TYPE_S8, 2, 3, weights);
  const quoin_value sums = add_matrix(graph, QUOIN_TYPE_S32, QUOIN_OPEN, 3, NULL);

  quoin_operation product = QUOIN_OPERATION_INIT;
  product.kind = QUOIN_OP_PRODUCT;
  product.inputs = factors;
  product.input_count = 2;
  product.outputs = &sums;
  product.output_count = 1;
  require(!quoin_graph_add_operation(graph, &product, &error), "add_operation");

  quoin_program_desc desc = QUOIN_PROGRAM_DESC_INIT;
  desc.inputs = &factors[0];
  desc.outputs = &sums;
  desc.input_count = desc.output_count = 1;
  quoin_program* program = NULL;
  require(!quoin_program_create(graph, &desc, &program, &error), "program_create");
  quoin_graph_delete(graph);
  return program;
}

int main(void) {
  const uint8_t input[] = {1, 200};
  const int32_t expected[] = {3 + 200, -5 + 400, 7 - 800};
  int32_t output[3] = {0};

  quoin_program* program = compile();
  quoin_session* session = NULL;
  require(!quoin_session_create(program, NULL, &session, &error), "session_create");
  int64_t dims[] = {1, 5};
  const quoin_tensor shape = {2, dims, NULL};
  require(quoin_session_reshape(session, &shape, 1, NULL, &error) == QUOIN_INVALID_ARGUMENT,
          "Refusing a wrong shape");
  dims[1] = 2;
  require(!quoin_session_reshape(session, &shape, 1, NULL, &error), "reshape");

  const void* inputs[] = {input};
  void* outputs[] = {output};
  quoin_session_buffers buffers = QUOIN_SESSION_BUFFERS_INIT;
  buffers.inputs = inputs;
  buffers.outputs = outputs;
  buffers.input_count = buffers.output_count = 1;
  require(!quoin_session_run(session, &buffers, &error), "run");
  require(memcmp(output, expected, sizeof output) == 0, "Comparing the output");
  quoin_session_delete(session);
  quoin_program_delete(program);
  return 0;
}
