#include <trajfield/dump.hpp>

struct float2 {
    float x, y;
};

int main() {
    const float real = 1.5F;
    const float2 complex{-2, 0.25F};
    writeRealToDisk(&real, 1, "-", nullptr);
    writeHostComplexToDisk(&complex, 1, "-");
}
