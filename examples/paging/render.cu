// Draws a sparse texture, and notes the tiles that it wants.

struct Camera {
    float u, v, height; // over the texture, whose side is 1
    float heading;
};

struct Pages {
    int size;                  // of level 0, in texels
    int tileWidth, tileHeight;
    int tailLevel;             // this level and those after it are always resident
};

// want marks the tiles of a level that a linear filter reads at (u, v). The tiles are
// numbered level by level, and in each row by row.
__device__ void want(unsigned char *wanted, Pages p, int level, float u, float v) {
    if (level >= p.tailLevel)
        return;
    int size = p.size;
    for (int i = 0; i < level; i++, size /= 2)
        wanted += (size / p.tileWidth) * (size / p.tileHeight);
    int left = floorf(u * size - 0.5f), top = floorf(v * size - 0.5f);
    for (int corner = 0; corner < 4; corner++) {
        int x = (left + corner % 2) & (size - 1), y = (top + corner / 2) & (size - 1);
        wanted[y / p.tileHeight * (size / p.tileWidth) + x / p.tileWidth] = 1;
    }
}

// render draws the texture as the ground under a camera. A pixel whose tiles are
// missing takes the finest level that is there.
extern "C" __global__ void render(cudaTextureObject_t ground, Pages pages, Camera camera,
                                  int width, int height, uchar4 *pixels, unsigned char *wanted) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float right = (x + 0.5f - width / 2) / height, down = (y + 0.5f) / height - 0.15f;
    float4 colour = {};
    float haze = 1;
    if (down > 0) {
        float ahead = camera.height / down, s, c;
        __sincosf(camera.heading, &s, &c);
        float u = camera.u + ahead * (s + right * c), v = camera.v + ahead * (right * s - c);
        u -= floorf(u), v -= floorf(v);
        // A pixel is ahead / height wide on the ground, and 1 / down times as long.
        float level = fmaxf(log2f(ahead / height * pages.size * rsqrtf(down)), 0);
        want(wanted, pages, level, u, v);
        want(wanted, pages, level + 1, u, v);
        bool resident;
        colour = tex2DLod<float4>(ground, u, v, level, &resident);
        for (int coarser = level + 1; !resident && coarser <= pages.tailLevel; coarser++)
            colour = tex2DLod<float4>(ground, u, v, coarser, &resident);
        haze = 1 - __expf(-0.025f / down);
    }
    float high = fmaxf(-down, 0);
    float3 sky = {0.78f - 2.2f * high, 0.86f - 1.4f * high, 0.95f - 0.3f * high};
    auto mix = [=](float near, float far) { return (unsigned char)(255 * (near + haze * (far - near))); };
    pixels[y * width + x] = make_uchar4(mix(colour.x, sky.x), mix(colour.y, sky.y), mix(colour.z, sky.z), 255);
}
