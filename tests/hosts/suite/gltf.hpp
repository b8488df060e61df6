// Small glTF files, for scenes under `pixels`.

#ifndef GLTF_HPP
#define GLTF_HPP

#include "figures.hpp"
#include "world.hpp"

// As a TGA, which is the simplest file that kakan reads.
inline void write_picture(const std::string& path, const Picture& picture) {
    std::string file(18, '\0');
    file[2] = 2, file[12] = char(picture.width), file[14] = char(picture.height), file[16] = 32,
    file[17] = 0x28;
    for (const Color color : picture.pixels)
        file += {char(color.b), char(color.g), char(color.r), char(color.a)};
    write_file(path, file);
}

// Its JSON has ' for ".
class Gltf {
public:
    // Gives the accessor's index.
    template <class Number = float>
    std::string accessor(size_t width, const std::vector<Number>& numbers) {
        const size_t size = numbers.size() * sizeof(Number);
        const char* comma = count_ > 0 ? "," : "";
        views_ += text(comma, "{'buffer':0,'byteOffset':", bytes_.size(), ",'byteLength':", size, "}");
        accessors_ +=
            text(comma, "{'bufferView':", count_, ",'componentType':", sizeof(Number) == 4 ? 5126 : 5121,
                 ",'count':", numbers.size() / width, ",'type':'", width == 1 ? "SCALAR" : text("VEC", width),
                 "'}");
        bytes_.append(reinterpret_cast<const char*>(numbers.data()), size);
        return text(count_++);
    }

    // An accessor with this value for each of a square's vertices.
    template <class Number = float>
    std::string same(const std::vector<Number>& value) {
        std::vector<Number> all;
        for (int corner = 0; corner < 4; corner++) all.insert(all.end(), value.begin(), value.end());
        return accessor(value.size(), all);
    }

    // A primitive: the unit square, facing the camera. Both texts are further members, each after a comma.
    std::string square(int material, const std::string& attributes = "", const std::string& more = "") {
        const std::string positions =
            accessor(3, {0.f, 0.f, 0.f, 0.f, 1.f, 0.f, 1.f, 0.f, 0.f, 1.f, 1.f, 0.f});
        const std::string texcoords = accessor(2, {0.f, 0.f, 0.f, 1.f, 1.f, 0.f, 1.f, 1.f});
        return text("{'mode':5,'material':", material, ",'attributes':{'POSITION':", positions,
                    ",'TEXCOORD_0':", texcoords, attributes, "}", more, "}");
    }

    // `members` are the file's other ones.
    void save(const std::string& path, const std::string& members) const {
        std::string json =
            text("{'asset':{'version':'2.0'},'buffers':[{'uri':'", path, ".bin','byteLength':", bytes_.size(),
                 "}],'bufferViews':[", views_, "],'accessors':[", accessors_, "],", members, "}");
        std::replace(json.begin(), json.end(), '\'', '"');
        write_file(path + ".bin", bytes_), write_file(path, json);
    }

    kakan::Model load(Scene& scene, const std::string& members, uint32_t flags = 0) const {
        save("model.gltf", members);
        return {scene.context, file_model("model.gltf", flags)};
    }

    static kakan_model_desc file_model(const char* path, uint32_t flags = 0) {
        auto desc = kakan::desc<kakan_model_desc>();
        desc.path = path, desc.flags = flags;
        return desc;
    }

private:
    std::string bytes_, views_, accessors_;
    int count_ = 0;
};

// A member of the file: a list of these.
inline std::string list(const char* name, const std::vector<std::string>& items) {
    std::string all;
    for (const std::string& item : items) all += (all.empty() ? "" : ",") + item;
    return text("'", name, "':[", all, "]");
}

inline std::string mesh_of(const std::string& primitive, const std::string& more = "") {
    return text("{'primitives':[", primitive, "]", more, "}");
}

// It maps its mesh's unit square to a rectangle.
inline std::string node_of(int mesh, float x, float y, float width, float height, float z = 0,
                           const std::string& more = "") {
    return text("{'mesh':", mesh, ",'translation':[", x, ",", y, ",", z, "],'scale':[", width, ",", height,
                ",1]", more, "}");
}

// A material of one linear colour, such as "1,0,0,1".
inline std::string paint(const char* color, const std::string& more = "", const std::string& more_pbr = "") {
    return text("{'pbrMetallicRoughness':{'baseColorFactor':[", color, "]", more_pbr, "}", more, "}");
}

// A material with all five maps, which are the file's textures 0 to 4, each with coordinates of its own
// unless `step` is 0.
inline std::string with_every_map(int step = 1) {
    const auto map = [&](const char* name, int index) {
        return text(",'", name, "Texture':{'index':", index,
                    ",'extensions':{'KHR_texture_transform':{'offset':[", index * step, ",0]}}}");
    };
    return paint("1,1,1,1",
                 ",'alphaMode':'MASK','emissiveFactor':[1,1,1]" + map("normal", 2) + map("occlusion", 3) +
                     map("emissive", 4),
                 map("baseColor", 0) + map("metallicRoughness", 1));
}

// The members `images` and `textures`, with a texture for each picture.
inline std::string textures_of(const std::vector<Picture>& pictures) {
    std::vector<std::string> images, textures;
    for (const Picture& picture : pictures) {
        const std::string path = text("picture ", images.size(), ".tga");
        write_picture(path, picture);
        textures.push_back(text("{'sampler':0,'source':", images.size(), "}"));
        images.push_back(text("{'uri':'", path, "'}"));
    }
    return list("images", images) + "," + list("textures", textures) + ",'samplers':[{'magFilter':9728}]";
}

// A red body of 2×2 with a textured hat of blue and green, 2×1, under it. The body is skinned to the bone
// "hips", which clip 0 moves 4 to the right in a second. Its morph target "tall" makes it 2 taller, upward.
inline void save_puppet(const std::string& path) {
    Gltf file;
    const std::string skinned =
        ",'JOINTS_0':" + file.same<uint8_t>({0, 0, 0, 0}) + ",'WEIGHTS_0':" + file.same({1.f, 0.f, 0.f, 0.f});
    const std::string tall = file.accessor(3, {0.f, -1.f, 0.f, 0.f, 0.f, 0.f, 0.f, -1.f, 0.f, 0.f, 0.f, 0.f});
    const std::string body = file.square(0, skinned, ",'targets':[{'POSITION':" + tall + "}]");
    const std::string hat = file.square(1);
    const std::string times = file.accessor(1, {0.f, 1.f});
    const std::string moves = file.accessor(3, {0.f, 0.f, 0.f, 4.f, 0.f, 0.f});
    file.save(
        path,
        text(
            list("meshes", {mesh_of(body, ",'name':'body','extras':{'targetNames':['tall']}"), mesh_of(hat)}),
            ",",
            list("nodes",
                 {"{'name':'hips','scale':[2,2,1],'children':[2]}", "{'name':'body','mesh':0,'skin':0}",
                  node_of(1, 0, 1, 1, 0.5f, 0, ",'name':'hat','extras':{'price':'5 €'}")}),
            ",",
            list("materials", {paint("1,0,0,1", ",'name':'skin'"),
                               paint("1,1,1,1", "", ",'baseColorTexture':{'index':0}")}),
            ",", textures_of({Picture(2, 1, blue).fill(1, 0, 1, 1, green)}),
            ",'skins':[{'joints':[0]}],'animations':[{'name':'walk','samplers':[{'input':", times,
            ",'output':", moves, "}],'channels':[{'sampler':0,'target':{'node':0,'path':'translation'}}]}]"));
}

inline Picture with_puppet(Picture picture, int x, int y, Color body = red) {
    return picture.fill(x, y, 2, 2, body).fill(x, y + 2, 1, 1, blue).fill(x + 1, y + 2, 1, 1, green);
}

#endif
