// Usage: host PLUGIN MODEL. Runs an image model wholly on Quoin, and then on the CPU provider.
// Succeeds if both give the same bits. It stands in for Python where that would need emulating.
#include <onnxruntime_cxx_api.h>

#include <cstdio>
#include <cstring>
#include <vector>

namespace {

std::vector<float> run(Ort::Env& env, const char* model, Ort::SessionOptions& options) {
  const int64_t shape[] = {1, 3, 13, 11};
  std::vector<float> pixels(size_t{3} * 13 * 11);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(i * 37 % 101) / 25 - 2;
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const Ort::Value input = Ort::Value::CreateTensor(memory, pixels.data(), pixels.size(), shape, 4);
  options.SetIntraOpNumThreads(2);
  Ort::Session session(env, model, options);
  const char* names[] = {"x", "y"};
  const auto outputs = session.Run(Ort::RunOptions(), &names[0], &input, 1, &names[1], 1);
  const auto* values = outputs[0].GetTensorData<float>();
  return {values, values + outputs[0].GetTensorTypeAndShapeInfo().GetElementCount()};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  Ort::Env env(ORT_LOGGING_LEVEL_ERROR);
  env.RegisterExecutionProviderLibrary("quoin", argv[1]);
  std::vector<Ort::ConstEpDevice> devices;
  for (const Ort::ConstEpDevice& device : env.GetEpDevices()) {
    if (std::strcmp(device.EpName(), "QuoinExecutionProvider") == 0) devices.push_back(device);
  }
  Ort::SessionOptions on_quoin;
  on_quoin.AddConfigEntry("session.disable_cpu_ep_fallback", "1");
  on_quoin.AppendExecutionProvider_V2(env, devices, Ort::KeyValuePairs());
  Ort::SessionOptions on_cpu;
  on_cpu.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  const std::vector<float> ours = run(env, argv[2], on_quoin);
  return !ours.empty() && ours == run(env, argv[2], on_cpu) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
