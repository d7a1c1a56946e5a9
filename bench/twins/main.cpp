#include "twin.hpp"

int main(int count, char** arguments) {
  return serve(count, arguments, [](const Job& job) { twin::twins().at(job.workload)(job); });
}
