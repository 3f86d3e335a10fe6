enum class Mode : unsigned char { Plain, Fast = 7 };

struct Body {
    char id;
};

struct Particle : Body {
    float4 position;
    double mass;
    __half charge;
    short grid[2][3];
    float *trail;
    static constexpr int limit = 3;
};

struct __attribute__((packed)) Packed {
    char tag;
    int value;
};

union Either {
    int whole;
    float real;
};

struct Flags {
    unsigned low : 3, high : 9;
    int after;
};

struct Empty {};

template <class T> struct Tagged {
    bool present;
    T value;
};

typedef struct Node {
    struct Node *next;
    struct { int x, y; } at;
} Node;
