"""Collider objects: the wireframe children that give a prop its simple collision shapes."""
