#include <cuda_runtime.h>

#include <iostream>
#include <string>
#include <vector>

#include "sums.h"

// Reads numbers, and prints their sum times SCALE. Its status is its first argument.
int main(int count, char** arguments) {
  std::ios::sync_with_stdio(false);
  std::vector<int> numbers;
  for (int number; std::cin >> number;) numbers.push_back(number);
  const auto sum = scaled_sum(numbers.data(), numbers.size());
  std::cout << GREETING << " " << sum << "\n";
  for (int i = 2; i < count; ++i) std::cout << "[" << arguments[i] << "]";
  return std::stoi(arguments[1]);
}
