"""A short way to build shader trees and images for tests."""

import bpy
import numpy as np

from . import cycles


def image_of(pixels):
    """Return a new packed 8-bit sRGB image of RGBA pixels, given from the bottom row up."""
    pixels = np.asarray(pixels, np.float32)
    image = bpy.data.images.new("Image", pixels.shape[1], len(pixels), alpha=True)
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    return image


def noise_image(size, color_space="sRGB"):
    """Return a new opaque, square image of random colours."""
    image = image_of(np.random.default_rng(size).uniform((0, 0, 0, 1), 1, (size, size, 4)))
    image.colorspace_settings.name = color_space
    return image


class Nodes:
    """A builder of one shader tree. Each method adds a node, and returns one of its outputs."""

    def __init__(self, tree):
        self.tree = tree

    @classmethod
    def of(cls, target):
        """Give a mesh object a new material, called "Paint", and return the builder of its tree."""
        return cls(cycles.add_diffuse_material(target, (1, 1, 1)).node_tree)

    def feed(self, socket, value):
        """Link an output to an input socket, or give the socket a value."""
        if isinstance(value, bpy.types.NodeSocket):
            self.tree.links.new(value, socket)
        else:
            socket.default_value = value

    def new(self, kind, *inputs, output=0, **settings):
        """Add a "ShaderNode" + `kind`, with its settings and the values of its first inputs."""
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, value in zip([e for e in node.inputs if e.enabled], inputs, strict=False):
            self.feed(socket, value)
        return node.outputs[output]

    def show(self, shader):
        """Make a shader the material's surface."""
        self.feed(self.tree.nodes["Material Output"].inputs["Surface"], shader)

    def principled(self, **inputs):
        """Add a Principled BSDF, with inputs by name."""
        shader = self.new("BsdfPrincipled")
        for name, value in inputs.items():
            self.feed(shader.node.inputs[name], value)
        return shader

    def image(self, image, *vector, **settings):
        """Add an Image Texture."""
        return self.new("TexImage", *vector, image=image, **settings)

    def noise(self, *vector):
        """Add a smooth, coloured Noise Texture."""
        color = self.new("TexNoise", *vector, output="Color")
        color.node.inputs["Scale"].default_value, color.node.inputs["Detail"].default_value = 1.5, 0
        return color

    def multiply(self, first, second):
        """Add a Mix node that multiplies two colours, as the glTF importer does."""
        return self.new("Mix", 1, first, second, output=2, data_type="RGBA", blend_type="MULTIPLY")

    def group(self, build, color):
        """Add a group from one colour to another, which `build(its builder, its input)` returns."""
        tree = bpy.data.node_groups.new("Group", "ShaderNodeTree")
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Color", in_out=side, socket_type="NodeSocketColor")
        result = build(Nodes(tree), tree.nodes.new("NodeGroupInput").outputs[0])
        tree.links.new(result, tree.nodes.new("NodeGroupOutput").inputs[0])
        return self.new("Group", color, node_tree=tree)
