// Renders one picture on the device and again on the host. Prints each one's CPU seconds, and the
// mean difference between their pixels.
#define QUALIFIERS static inline __host__ __device__
#include <curand_kernel.h>

#include <cstdio>
#include <ctime>
#include <vector>

#define BOTH __host__ __device__

constexpr int WIDTH = 240, HEIGHT = 160, SAMPLES = 8, BOUNCES = 50, SIDE = 18;

struct Vec {
    float x, y, z;
    BOTH Vec operator+(Vec o) const { return {x + o.x, y + o.y, z + o.z}; }
    BOTH Vec operator-(Vec o) const { return {x - o.x, y - o.y, z - o.z}; }
    BOTH Vec operator*(Vec o) const { return {x * o.x, y * o.y, z * o.z}; }
    BOTH Vec operator*(float s) const { return {x * s, y * s, z * s}; }
    BOTH float dot(Vec o) const { return x * o.x + y * o.y + z * o.z; }
    BOTH Vec unit() const { return *this * (1 / sqrtf(dot(*this))); }
};

struct Ray { Vec from, along; };
struct Surface;
struct Hit { float distance; Vec point, normal; const Surface* surface; };

BOTH Vec in_ball(curandState* state) {
    for (;;) {
        Vec p = Vec{curand_uniform(state), curand_uniform(state), curand_uniform(state)} * 2;
        p = p - Vec{1, 1, 1};
        if (p.dot(p) < 1) return p;
    }
}

struct Surface {
    Vec colour;
    BOTH virtual Vec bounce(const Ray& ray, const Hit& hit, curandState* state) const = 0;
};

struct Matt : Surface {
    BOTH Vec bounce(const Ray&, const Hit& hit, curandState* state) const override {
        return hit.normal + in_ball(state);
    }
};

struct Shiny : Surface {
    BOTH Vec bounce(const Ray& ray, const Hit& hit, curandState* state) const override {
        Vec along = ray.along.unit();
        return along - hit.normal * (2 * along.dot(hit.normal)) + in_ball(state) * 0.1f;
    }
};

struct Shape {
    BOTH virtual bool meets(const Ray& ray, float limit, Hit& hit) const = 0;
};

struct Ball : Shape {
    Vec centre;
    float radius;
    Surface* surface;
    BOTH Ball(Vec centre, float radius, Surface* surface)
        : centre(centre), radius(radius), surface(surface) {}
    BOTH bool meets(const Ray& ray, float limit, Hit& hit) const override {
        Vec apart = ray.from - centre;
        float a = ray.along.dot(ray.along), b = apart.dot(ray.along);
        float square = b * b - a * (apart.dot(apart) - radius * radius);
        if (square <= 0) return false;
        float distance = (-b - sqrtf(square)) / a;
        if (distance < 0.001f || distance > limit) return false;
        Vec point = ray.from + ray.along * distance;
        hit = {distance, point, (point - centre) * (1 / radius), surface};
        return true;
    }
};

struct Group : Shape {
    Shape** members = new Shape*[SIDE * SIDE + 1];
    int count = 0;
    BOTH bool meets(const Ray& ray, float limit, Hit& hit) const override {
        bool any = false;
        for (int i = 0; i < count; i++)
            if (members[i]->meets(ray, limit, hit)) any = true, limit = hit.distance;
        return any;
    }
};

BOTH Shape* make_scene() {
    Group* all = new Group;
    for (int i = 0; i <= SIDE * SIDE; i++) {
        Surface* surface = i % 5 == 4 ? (Surface*)new Shiny : new Matt;
        surface->colour = {0.3f + i % 7 * 0.1f, 0.3f + i % 4 * 0.2f, 0.9f - i % 3 * 0.3f};
        Vec place = {i % SIDE - SIDE / 2.0f, 0.3f, -2.0f - i / SIDE};
        all->members[all->count++] =
            i ? new Ball(place, 0.3f, surface) : new Ball({0, -100, -6}, 100, surface);
    }
    return all;
}

BOTH Vec render_pixel(const Shape* scene, int x, int y) {
    curandState state;
    curand_init(y * WIDTH + x, 0, 0, &state);
    Vec sum = {};
    for (int sample = 0; sample < SAMPLES; sample++) {
        float u = (x + curand_uniform(&state)) / WIDTH, v = (y + curand_uniform(&state)) / HEIGHT;
        Ray ray = {{0, 2, 2}, {1.5f * u - 0.75f, v - 0.75f, -1}};
        Vec light = {1, 1, 1};
        Hit hit;
        for (int n = 0; n < BOUNCES && scene->meets(ray, 1e9f, hit); n++) {
            ray = {hit.point, hit.surface->bounce(ray, hit, &state)};
            light = light * hit.surface->colour;
        }
        sum = sum + light;
    }
    return sum * (1.0f / SAMPLES);
}

__global__ void prepare(Shape** scene) { *scene = make_scene(); }

__global__ void render(Vec* picture, Shape** scene) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    picture[y * WIDTH + x] = render_pixel(*scene, x, y);
}

int main() {
    Shape** scene;
    Vec* picture;
    cudaMalloc(&scene, sizeof *scene);
    cudaMallocManaged(&picture, WIDTH * HEIGHT * sizeof *picture);
    prepare<<<1, 1>>>(scene);
    render<<<1, dim3(8, 8)>>>(picture, scene);  // This compiles it.
    cudaDeviceSynchronize();

    clock_t start = clock();
    render<<<dim3(WIDTH / 8, HEIGHT / 8), dim3(8, 8)>>>(picture, scene);
    if (cudaDeviceSynchronize()) return 1;
    clock_t middle = clock();
    Shape* own = make_scene();
    std::vector<Vec> expected;
    for (int i = 0; i < WIDTH * HEIGHT; i++) expected.push_back(render_pixel(own, i % WIDTH, i / WIDTH));
    clock_t end = clock();

    double difference = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        Vec apart = picture[i] - expected[i];
        difference += sqrtf(apart.dot(apart)) / (WIDTH * HEIGHT);
    }
    printf("%f %f %f\n", 1.0 * (middle - start) / CLOCKS_PER_SEC, 1.0 * (end - middle) / CLOCKS_PER_SEC, difference);
}
