#include "kernels/fields/geometry.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <vector>

#include "kernels/fields/gll.hpp"
#include "tests/support/backends.hpp"

namespace trajfield::fields {
namespace {

using Point = std::array<double, 3>;
using Values = std::vector<double>;

TEST(GllRule, IntegratesAndDifferentiatesPolynomials) {
    for (int n = 2; n <= Geometry::max_lx; ++n) {
        const GllRule rule(n);
        const int degree = 2 * n - 4;  // The highest even one that is integrated exactly.
        double integral = 0;
        for (int i = 0; i < n; ++i) {
            integral += rule.weights[i] * std::pow(rule.nodes[i], degree);
            double slope = 0;
            for (int j = 0; j < n; ++j) slope += rule.derivative[i * n + j] * std::pow(rule.nodes[j], n - 1);
            EXPECT_NEAR(slope, (n - 1) * std::pow(rule.nodes[i], n - 2), 1e-13) << n;
        }
        EXPECT_NEAR(integral, 2.0 / (degree + 1), 1e-15) << n;
    }
}

/// A row of elements with curved faces. Their Jacobian is known, and a quadratic in x, y and z is exact from lx = 5 on.
struct Row {
    Row(ElementShape shape, std::int64_t count) : bend(shape.lx < 5 ? 0 : 0.1) {
        const Values nodes = GllRule(shape.lx).nodes;
        for (std::int64_t p = 0; p < count * shape.point_count(); ++p) {
            const std::int64_t element = p / shape.point_count();
            const double r = nodes[p % shape.lx];
            const double s = nodes[p / shape.lx % shape.lx];
            const double t = shape.dimensions == 3 ? nodes[p / shape.lx / shape.lx % shape.lx] : 0;
            coordinates[0].push_back(r + bend * s * s + 2 * static_cast<double>(element));
            coordinates[1].push_back(0.5 * s + bend * r * r + 0.25 * t);
            coordinates[2].push_back(shape.dimensions == 3 ? 3 * t + bend * t * t : 0);
            jacobian.push_back((0.5 - 4 * bend * bend * r * s) * (shape.dimensions == 3 ? 3 + 2 * bend * t : 1));
        }
    }

    Point at(std::size_t p) const { return {coordinates[0][p], coordinates[1][p], coordinates[2][p]}; }

    double bend;
    std::array<Values, 3> coordinates;
    Values jacobian;
};

class GeometryTest : public test::BackendTest {
protected:
    void SetUp() override {
        BackendTest::SetUp();
        if (!IsSkipped() && !HasFatalFailure()) context_.emplace(settings());
    }

    Stream& stream() { return context_->stream(); }
    Buffer<double>& on_device(const Values& values) {
        return buffers_.emplace_back(Buffer<double>::from(stream(), values));
    }

    GeometryJob job_for(const Row& row, Range elements) {
        GeometryJob job;
        job.elements = elements;
        for (int axis = 0; axis < 3; ++axis) job.coordinates[axis] = {on_device(row.coordinates[axis]).device(), true};
        return job;
    }

    void expect_near(const Buffer<double>& result, const Values& expected, double tolerance) {
        const Values values = result.to_vector(stream());
        for (std::size_t p = 0; p < values.size(); ++p) ASSERT_NEAR(values[p], expected[p], tolerance) << "point " << p;
    }

    void check_polynomials(ElementShape shape, std::int64_t count) {
        const Row row(shape, count);
        const std::size_t size = row.jacobian.size();
        const double square = shape.lx < 5 ? 0 : 1;
        Values field(size);
        std::array<Values, 3> slopes;
        for (std::size_t p = 0; p < size; ++p) {
            const auto [x, y, z] = row.at(p);
            field[p] = 2 * x - y + 5 * z + square * (y * y + x * z + x * y);
            const Point slope{2 + square * (z + y), -1 + square * (2 * y + x), 5 + square * x};
            for (int axis = 0; axis < 3; ++axis) slopes[axis].push_back(slope[axis]);
        }
        const auto result = [&]() -> Buffer<double>& { return on_device(Values(size, NAN)); };
        const std::array along{&result(), &result(), &result()};
        const Buffer<double>& mass = result();
        const Buffer<double>& jacobian = result();
        GeometryJob job = job_for(row, {0, count});
        job.mass = mass.device();
        job.jacobian = jacobian.device();
        job.gradients = {
            {{on_device(field).device(), true}, {along[0]->device(), along[1]->device(), along[2]->device()}}};
        const Geometry geometry(stream(), shape);
        geometry.run(stream(), job);

        EXPECT_EQ(geometry.first_bad_element(stream()), std::nullopt);
        expect_near(jacobian, row.jacobian, 1e-11);
        const Values weights = mass.to_vector(stream());
        EXPECT_NEAR(std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(count),
                    shape.dimensions == 3 ? 12 : 2, 1e-11);
        for (int axis = 0; axis < shape.dimensions; ++axis) expect_near(*along[axis], slopes[axis], 1e-9);
    }

    std::optional<Context> context_;
    std::deque<Buffer<double>> buffers_;
};

TEST_P(GeometryTest, IsExactForPolynomialsOnCurvedElements) {
    for (int lx = 2; lx <= Geometry::max_lx; ++lx) {
        for (const int dimensions : {2, 3}) {
            SCOPED_TRACE(testing::Message() << "lx " << lx << " in " << dimensions << "-D");
            check_polynomials({lx, dimensions}, lx < 5 ? 67 : 7);
        }
    }
}

TEST_P(GeometryTest, TakesManyFieldsOfFloats) {
    const ElementShape shape{4, 3};
    const Row row(shape, 5);
    const auto y =
        Buffer<float>::from(stream(), std::vector<float>(row.coordinates[1].begin(), row.coordinates[1].end()));
    GeometryJob job = job_for(row, {0, 5});
    const Values ones(row.jacobian.size(), 1);
    const std::size_t first = buffers_.size();
    for (int n = 0; n < 11; ++n) {
        job.gradients.push_back({{y.device(), false}, {nullptr, on_device(Values(ones.size())).device(), nullptr}});
    }
    const Geometry geometry(stream(), shape);
    geometry.run(stream(), job);
    for (std::size_t n = first; n < buffers_.size(); ++n) expect_near(buffers_[n], ones, 1e-5);
}

TEST_P(GeometryTest, FindsTheFirstInvertedFlatOrUndefinedElement) {
    for (const int dimensions : {2, 3}) {
        for (const double factor : {-1.0, 0.0, double{NAN}}) {
            const ElementShape shape{6, dimensions};
            Row row(shape, 200);
            for (const std::int64_t element : {90, 199}) {
                for (std::int64_t p = 0; p < shape.point_count(); ++p) {
                    row.coordinates[1][element * shape.point_count() + p] *= factor;
                }
            }
            const Geometry geometry(stream(), shape);
            geometry.run(stream(), job_for(row, {1000, 1200}));
            EXPECT_EQ(geometry.first_bad_element(stream()), 1090) << factor;
        }
    }
    EXPECT_THROW(Geometry(stream(), {Geometry::max_lx + 1, 2}), InputError);
}

ON_EVERY_BACKEND(GeometryTest);

}  // namespace
}  // namespace trajfield::fields
