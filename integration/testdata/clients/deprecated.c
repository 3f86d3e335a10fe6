#define CUDA_ENABLE_DEPRECATED
#include "check.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static const char *text =
	".version 7.8\n.target sm_75\n.address_size 64\n"
	".global .texref table;\n.global .texref picture;\n.global .surfref canvas;\n"
	".visible .entry fetch(.param .u64 out, .param .u32 add, .param .f32 scale) {\n"
	"  .reg .u64 p; .reg .u32 i, n, x, y, z, w; .reg .f32 f, s;\n"
	"  mov.u32 i, %ctaid.y; mov.u32 n, %nctaid.x; mov.u32 x, %ctaid.x; mad.lo.u32 i, i, n, x;\n"
	"  mov.u32 n, %ntid.x; mov.u32 x, %tid.x; mad.lo.u32 i, i, n, x;\n"
	"  tex.1d.v4.u32.s32 {x, y, z, w}, [table, {i}];\n"
	"  ld.param.u32 n, [add]; ld.param.f32 s, [scale]; add.u32 x, x, n;\n"
	"  cvt.rn.f32.u32 f, x; mul.f32 f, f, s; cvt.rzi.u32.f32 x, f;\n"
	"  ld.param.u64 p, [out]; mad.wide.u32 p, i, 4, p; st.global.u32 [p], x; ret;\n}\n"
	".visible .entry blend() {\n"
	"  .reg .u64 h; .reg .f32 x, y, z, w; .reg .b32 bits;\n"
	"  mov.u64 h, picture; tex.2d.v4.f32.f32 {x, y, z, w}, [h, {1.0, 0.5}];\n"
	"  mov.b32 bits, x; sust.b.2d.b32.trap [canvas, {0, 0}], {bits}; ret;\n}\n";

static CUmodule load(void) {
	CUmodule m;
	start();
	OK(cuModuleLoadData(&m, text));
	return m;
}

TEST(a_prepared_launch_keeps_the_texture_that_was_bound) {
	CUmodule m = load();
	CUfunction f;
	CUtexref t, again;
	OK(cuModuleGetFunction(&f, m, "fetch"));
	OK(cuModuleGetTexRef(&t, m, "table"));
	OK(cuModuleGetTexRef(&again, m, "table"));
	TRUE(again == t);
	FAILS(cuModuleGetTexRef(&again, m, "canvas"), NOT_FOUND);
	uint32_t words[512], got[24];
	for (int i = 0; i < 512; i++) words[i] = i;
	CUdeviceptr in = device_memory(sizeof words), out = device_memory(sizeof got), bound;
	OK(cuMemcpyHtoD(in, words, sizeof words));
	OK(cuTexRefSetFormat(t, CU_AD_FORMAT_UNSIGNED_INT32, 1));
	OK(cuTexRefSetFlags(t, CU_TRSF_READ_AS_INTEGER));
	FAILS(cuTexRefGetAddress(&bound, t), INVALID_VALUE);
	OK(cuFuncSetBlockShape(f, 2, 1, 1));
	OK(cuParamSeti(f, 8, 5));
	OK(cuParamSetf(f, 12, 2));
	OK(cuParamSetSize(f, 16));
	for (int turn = 0; turn < 2; turn++) {
		size_t offset;
		CUdeviceptr half = out + turn * 48;
		OK(cuTexRefSetAddress(&offset, t, in + turn * 1028, 48));
		EQUAL(offset, turn * 4);
		OK(cuParamSetv(f, 0, &half, 8));
		OK(cuLaunchGrid(f, 3, 2));
	}
	OK(cuMemcpyDtoH(got, out, sizeof got));
	for (int i = 0; i < 24; i++) EQUAL(got[i], 2 * (5 + i % 12 + i / 12 * 256));
	FAILS(cuParamSeti(f, -4, 0), INVALID_VALUE);
	FAILS(cuFuncSetBlockShape(f, 64, 64, 1), INVALID_VALUE);
	FAILS(cuTexRefSetAddress(NULL, t, in + 4, 48), INVALID_VALUE);
	OK(cuModuleUnload(m));
	FAILS(cuTexRefSetFlags(t, 0), INVALID_VALUE);
}

TEST(references_to_arrays) {
	CUmodule m = load();
	CUfunction f;
	CUtexref t;
	CUsurfref s;
	CUarray from, to, bound;
	CUDA_ARRAY3D_DESCRIPTOR desc = {2, 1, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
	float pixels[] = {1, 3};
	OK(cuArray3DCreate(&from, &desc));
	OK(cuArray3DCreate(&to, &desc));
	OK(cuMemcpyHtoA(from, 0, pixels, sizeof pixels));
	OK(cuModuleGetFunction(&f, m, "blend"));
	OK(cuModuleGetTexRef(&t, m, "picture"));
	OK(cuModuleGetSurfRef(&s, m, "canvas"));
	OK(cuTexRefSetArray(t, from, CU_TRSA_OVERRIDE_FORMAT));
	OK(cuTexRefSetFilterMode(t, CU_TR_FILTER_MODE_LINEAR));
	OK(cuSurfRefSetArray(s, to, 0));
	OK(cuTexRefGetArray(&bound, t));
	TRUE(bound == from);
	OK(cuLaunch(f));
	OK(cuMemcpyAtoH(pixels, to, 0, 4));
	TRUE(pixels[0] == 2);
}

TEST(a_context_ends_with_its_last_detach) {
	CUcontext made, attached;
	CUdeviceptr p;
	CUdevprop properties;
	OK(cuInit(0));
	OK(cuDeviceGetProperties(&properties, 0));
	EQUAL(properties.SIMDWidth, 32);
	EQUAL(properties.maxThreadsDim[2], 64);
	OK(cuCtxCreate(&made, NULL, 0, 0));
	OK(cuCtxAttach(&attached, 0));
	TRUE(attached == made);
	OK(cuCtxDetach(made));
	OK(cuCtxSynchronize());
	OK(cuCtxDetach(made));
	FAILS(cuMemAlloc(&p, 4), INVALID_CONTEXT);
}
